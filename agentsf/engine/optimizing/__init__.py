"""`optimize`: sets up the learning loop for each kind of agent, within a budget."""
