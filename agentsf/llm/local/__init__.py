"""A language model run in this process: its tokenizer, its batcher, and replies held to a grammar."""
