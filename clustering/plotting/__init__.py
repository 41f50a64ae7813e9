"""Figure builders: arrays in, and a Plotly figure dictionary or an image out."""
