"""Predicts clouds from photographs with trained weights, and exports those weights."""
