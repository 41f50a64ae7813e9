"""Pairwise distances and exact nearest-neighbor search."""
