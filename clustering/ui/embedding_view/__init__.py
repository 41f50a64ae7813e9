"""The embedding with thumbnails, and the galleries that share its selection."""
