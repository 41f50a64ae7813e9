"""The clustering methods, one package each, and the estimator base classes that they share."""
