"""The blend, the evidence and the intervals, as plain functions."""
