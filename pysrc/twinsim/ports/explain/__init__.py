"""Putting a verdict into words, with its cause where one can be shown."""
