"""Finds the outlines of things in a photograph with SAM 2.1 (Ravi et al., 2024)."""
