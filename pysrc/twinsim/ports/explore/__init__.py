"""Checking a port on generated arguments. This alone needs Hypothesis."""
