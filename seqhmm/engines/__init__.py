"""Models prepared for a kernel: their tables, and how the work on spans of codes is divided."""
