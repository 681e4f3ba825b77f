"""Datasets, protocols and the evaluation run."""
