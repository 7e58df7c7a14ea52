"""Models prepared for a kernel: their tables, and how the work on stretches of codes is divided."""
