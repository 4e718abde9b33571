"""Shortens paths for results that people pass on."""

from pathlib import Path

from ssl_net.files.folders import as_name


def short_path(path: Path) -> str:
    """Returns a path as seen from the working directory if it lies there, and else its name."""
    if path.is_absolute():
        here = Path.cwd()
        path = path.relative_to(here) if here in path.parents else Path(path.name)
    return as_name(str(path))
