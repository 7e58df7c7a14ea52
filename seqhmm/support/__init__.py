"""Threads, memoization and array helpers; and the options' texts and defaults, which `--help` needs without NumPy."""
