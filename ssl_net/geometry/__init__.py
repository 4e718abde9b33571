"""Frames and cameras, in NumPy."""
