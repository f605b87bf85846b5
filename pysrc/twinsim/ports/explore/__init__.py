"""Generating further arguments for a check, from the given ones and from the R source."""
