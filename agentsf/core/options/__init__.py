"""Options, declared once for the CLI and the Python API. Only the standard library loads here."""
