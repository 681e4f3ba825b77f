"""The simple methods."""
