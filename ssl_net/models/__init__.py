"""The methods that can be trained, a folder each."""
