"""P-values for general models, by simulation."""
