"""Data sets, images, results and models on disk."""
