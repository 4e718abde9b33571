"""Runs the `ssl-net` command as `python -m ssl_net`."""

from ssl_net.commands.main import main

if __name__ == "__main__":
    main()
