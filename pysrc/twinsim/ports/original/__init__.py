"""The R side of a check: what is asked of it, and how a running R answers."""
