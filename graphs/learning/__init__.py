"""The graph that every agent learns in: memory bank, forecaster and refiner."""
