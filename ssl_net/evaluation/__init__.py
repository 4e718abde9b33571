"""The paper's metric, and the tables made from it."""
