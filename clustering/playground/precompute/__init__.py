"""Training the Playground's runs. Only this part of the package imports torch."""
