"""Splits a forecast into parts that add up to it."""
