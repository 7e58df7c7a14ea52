"""Tables, features and tracks."""
