"""Export of runs and studies as CSV, figures, reports, tables and code."""
