"""The run and trace store."""
