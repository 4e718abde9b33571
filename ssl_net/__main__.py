"""`python -m ssl_net` is `ssl-net`."""

from ssl_net.commands.main import main

if __name__ == "__main__":
    main()
