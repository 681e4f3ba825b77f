"""Chronos-2, a pretrained forecaster, on a fast path of our own."""

from agentsf.neural.chronos.tool import Chronos2

__all__ = ["Chronos2"]
