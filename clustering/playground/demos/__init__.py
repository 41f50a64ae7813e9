"""One module for each demo. Each turns stored results into controls, panels and sentences."""
