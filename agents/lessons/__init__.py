"""The search for lessons: its record, its policies, the effects that it estimates and the file that it writes."""
