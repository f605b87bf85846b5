"""Finds the value of a grid column at which a measure reaches a goal.

`curve`, `crossing` and `search` are arithmetic alone, and `rounds` has the engine simulate what
the searches ask for. docs/solving.md describes the method.
"""
