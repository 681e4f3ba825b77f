"""Torch models and their training."""
