"""Readers for CSV files: tables of points, and tables of labels and metadata."""
