"""The Ablations page: starting a study and displaying its result tables."""
