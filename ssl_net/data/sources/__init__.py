"""Where a data set's models come from."""
