"""Which random numbers a function gets."""
