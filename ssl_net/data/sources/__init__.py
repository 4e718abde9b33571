"""The sources that a data set's models can come from."""
