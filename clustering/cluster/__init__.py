"""Clustering algorithms on arrays: density peaks and k-NN graph partitioning."""
