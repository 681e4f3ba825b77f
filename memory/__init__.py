"""The Chroma store of past segments."""
