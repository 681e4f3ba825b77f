"""Edits: what notes, holidays and an LLM say about certain dates, how it is measured, and how it is applied."""
