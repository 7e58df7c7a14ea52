"""Threads, memoization and array helpers, which know nothing of HMMs."""
