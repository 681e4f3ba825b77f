"""TimeFK: a frozen language model reads the data as text, and steers attention over its patches."""
