"""Prompt text, as template files."""
