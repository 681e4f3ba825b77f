"""Totals over blocks of the horizon and over groups of series, with intervals that allow for shared errors."""
