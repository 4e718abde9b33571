"""From a photograph to a network's input: finding the object, and cropping it."""
