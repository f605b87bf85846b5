"""Calling both sides, and weighing what they return."""
