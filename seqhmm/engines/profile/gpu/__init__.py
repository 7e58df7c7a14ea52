"""Profiles on an NVIDIA GPU. Start at `card.Card`; importing any of the modules loads CUDA."""
