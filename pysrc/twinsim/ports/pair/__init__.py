"""Handing R's draws to the port."""
