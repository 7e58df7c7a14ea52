"""P-values for general models.

`calibration` is the entry. For `chains` it asks `saddlepoint`, and `strands` for the better of two. Otherwise it takes
knots of the null distribution from `simulation`, and reads tails between them with `curves`. `ambiguity` replaces
unknown positions.
"""
