"""What a model is, checked once."""
