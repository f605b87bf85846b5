"""Mixed models, with the criteria of R's package lme4.

An *effect* is one column of a random term, such as the slope of `(t | id)`. It has a value for each
level of its grouping factor. The effects' covariance matrix, relative to the residual variance, is
L L', and L is called the *factor*.

The grouping factor with the most values is the *main* one, and its levels are the *clusters*. Its
values are eliminated cluster by cluster, with tiny matrices. Those of all other grouping factors,
whether crossed or nested, then form one dense system.
"""
