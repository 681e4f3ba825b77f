"""Reading notes in free text: the reader, the test that a model must pass, and the checks on its edits."""
