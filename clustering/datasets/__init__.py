"""Datasets: the ImageSet container, the catalog, and readers for each input format."""
