"""Progress reporting, settings, validation and file writing. No machine learning is here."""
