"""Sharing replicates out between processes."""
