"""Looks back at a stored forecast: how it did against what happened, and why a later one differs."""
