"""Showing whether a Python port gives the answers of its R original."""
