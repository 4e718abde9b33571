"""Trains a run's phases, all through one loop."""
