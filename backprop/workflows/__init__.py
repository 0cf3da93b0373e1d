"""The one way from a data set to a model: settings, then prepare, fit and score."""
