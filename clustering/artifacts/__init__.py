"""What a method shows of its training: image grids, plots and playback."""
