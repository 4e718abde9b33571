"""From a mesh to lit views and points on its surface."""
