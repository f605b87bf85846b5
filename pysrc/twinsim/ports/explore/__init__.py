"""Trying generated arguments. This alone needs Hypothesis."""
