"""Pretrained forecasters that can take Chronos-2's place, each run by its makers' package."""
