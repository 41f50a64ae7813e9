"""Feature extractors that need no training, and PCA."""
