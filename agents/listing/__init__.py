"""The agents that read a listing: a reader answers questions about each text, and a refiner writes the questions."""
