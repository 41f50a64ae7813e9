"""The Playground and its previews on Home. The browser switches between precomputed stops."""
