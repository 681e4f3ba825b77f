"""Forecasts from LLM agents that learn their own prompt, with the LLM's value measured."""
