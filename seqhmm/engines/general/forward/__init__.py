"""The ways to run Forward on a general model, and the choice among them."""
