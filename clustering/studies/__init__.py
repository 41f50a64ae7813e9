"""Studies: grids of runs, and the result tables computed from them."""
