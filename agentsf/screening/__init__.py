"""What a window's own past says is a fault, what its values can be, and what a person should look at."""
