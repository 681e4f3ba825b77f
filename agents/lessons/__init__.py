"""The learning loop: an adapter runs lessons on cases, a proposer offers more, and a policy keeps those that help."""
