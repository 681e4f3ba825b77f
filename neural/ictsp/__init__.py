"""ICTSP, the in-context forecaster: each token is a whole forecasting task."""
