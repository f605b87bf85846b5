"""Finds the value of a grid column at which a measure reaches a goal.

An evaluation is the measure at one value, from some number of replicates. From the bottom up:

- `curve` holds the evaluations, and `scales` has the scales on which they lie nearly straight.
- `crossing` fits a trend to them, and `steps` allows for a curve that rises in steps.
- `sawtooth` measures the teeth of a discrete test's power; `sawtooth_crossing` allows for them.
- `search` chooses the next evaluations, and `answer` words the result.
- `rounds` has the engine simulate what the searches ask for. All else is arithmetic alone.

docs/solving.md describes the method.
"""
