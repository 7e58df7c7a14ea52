"""One entry for each command. Tasks do not import each other."""
