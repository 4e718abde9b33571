"""From shapes to a data set, and from a data set to batches."""
