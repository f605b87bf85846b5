"""The R side of a check: live, or read from a recording."""
