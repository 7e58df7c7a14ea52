"""Models prepared for a kernel: each engine builds its tables once, then turns stretches of codes into ln P."""
