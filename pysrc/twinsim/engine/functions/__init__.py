"""A study's functions as the engine calls them, with their data and results."""
