"""What is scored: records, windows or regions, on either strand."""
