"""Turns a photograph into a network's input, by finding the object and cropping it."""
