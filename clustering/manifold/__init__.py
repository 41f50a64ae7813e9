"""Two-dimensional embeddings of feature vectors, by t-SNE and PCA."""
