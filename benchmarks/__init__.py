"""Every figure in docs/performance.md: `python -m benchmarks --help`."""
