"""Compiled loops over plain arrays. They allocate nothing and hold no lock.

Symbols used throughout, for data centred and scaled to unit length:

n   rows
k   regressors in a model
u   a model's residual sum of squares, 1 - R^2
q   1 / (1 + g), so that the shrinkage factor g / (1 + g) is 1 - q
"""
