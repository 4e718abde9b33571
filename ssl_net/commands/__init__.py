"""The `ssl-net` subcommands, which turn flags into settings for one call, and errors into text."""
