"""Clustering metrics, diagnostics and significance tests.

The app recomputes these interactively, so they import neither scikit-learn nor torch.
"""
