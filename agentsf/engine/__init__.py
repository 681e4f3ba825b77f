"""Runs one method: chooses it, estimates its cost, fits it, and forecasts, optimizes or trains, here or on Dask."""
