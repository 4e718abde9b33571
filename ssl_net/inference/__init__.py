"""From a photograph to a cloud."""
