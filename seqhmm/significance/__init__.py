"""P-values for general models, by simulation.

`calibration` is the entry. It takes knots of the null distribution from `simulation`, which draws from the null, the
model and its `tilting`, and reads tails between them with `curves`. `independent` is a shortcut for independent
letters, and `ambiguity` replaces unknown positions.
"""
