"""Turns shapes into a data set, and a data set into batches."""
