"""Model files, and summaries and diagrams of models."""
