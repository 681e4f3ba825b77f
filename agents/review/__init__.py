"""RAGPOT's three agents for the hybrid: a memory of occasions, a reviewer that answers with edits, and its refiner."""
