"""The tables of a study: their columns, their rows, and how they are read and written."""
