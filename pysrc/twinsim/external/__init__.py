"""Replicates that were made elsewhere: reading their tables, and summarizing them."""
