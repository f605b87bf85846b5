"""Figures: `style` is for a study's own plots, and `standard` has those that every study gets.

Each standard figure is a module of its name, with a function `draw`. It reads the results through
a `view.View`, as the report does, and picks what fits with a `builder.FigureBuilder`.
"""
