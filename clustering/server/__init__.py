"""The web server: launch, configuration and join-code authentication."""
