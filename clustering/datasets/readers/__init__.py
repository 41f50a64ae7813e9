"""One reader for each input format. Each returns an ImageSet."""
