"""Profile search: only the significant pairs of sequence and profile, with their domains."""
