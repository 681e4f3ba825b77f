"""The prompt methods that the RAGPOT paper compares with."""
