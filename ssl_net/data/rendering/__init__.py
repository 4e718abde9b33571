"""Renders lit views of a mesh, and samples points on its surface."""
