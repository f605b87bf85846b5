"""What a result depends on, and where it is kept so that it need not be computed again."""
