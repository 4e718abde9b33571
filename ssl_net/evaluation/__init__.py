"""Scores clouds by the paper's metrics, and makes tables of the results."""
