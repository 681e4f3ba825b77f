"""The LLM agents: each builds a prompt and reads a reply."""
