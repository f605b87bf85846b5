"""The tables of a study: their columns, their rows, and how they are written and read.

- Before a run, `pilot` summarizes a few replicates, to find mistakes early.
- `summary` makes one scenario's rows, with the help of `measuring`, `exact` and `messages`.
- `collecting` gathers the rows of all scenarios, and `replicates` lays out the kept outputs.
- `write` and `saving` put them in a folder, and `loading` opens it again.
- `schema` has `Results`, which is all that users, figures and the report see.
"""
