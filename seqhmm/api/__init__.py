"""Models and results as users hold them."""
