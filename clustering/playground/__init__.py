"""The Playground's demos: their precomputed runs, and what each stop of a control shows."""
