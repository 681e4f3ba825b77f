"""Blend, gate, calibration and event effects, as plain functions."""
