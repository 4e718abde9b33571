"""The `ssl-net` command: flags to settings, one call, errors to messages."""
