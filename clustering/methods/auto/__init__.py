"""The default method: features, a t-SNE embedding, its best partition, and self-training."""
