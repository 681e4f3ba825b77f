"""The memory bank: dated records in Chroma, and an encoder for each kind of record."""
