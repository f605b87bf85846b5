"""The Python side of a check: finding the port, and calling it."""
