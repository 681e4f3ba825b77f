"""The one LLM client, its transports and the reply reader."""
