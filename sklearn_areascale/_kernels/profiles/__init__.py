"""Kernels that describe each pixel by its hats and its surroundings."""
