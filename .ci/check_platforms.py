"""Checks that the dependencies resolve to wheels for every supported platform and Python."""

import itertools
import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.specifiers import SpecifierSet

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
# Each platform has the extras that must resolve on it.
PLATFORMS = {
    "x86_64-manylinux_2_28": ("serve", "dev"),
    "aarch64-manylinux_2_28": ("serve", "dev"),
    "aarch64-apple-darwin": ("serve", "dev"),
    "x86_64-pc-windows-msvc": ("serve",),
}
OLDEST_MACOS = "14.0"
# tensorflow-datasets needs this package, which has no wheel but is pure Python.
WITHOUT_WHEEL = "promise"


def resolve(platform: str, python: str) -> str | None:
    """Returns the resolver's complaint, or None if it has none."""
    command = [
        *(sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--system-certs", str(PROJECT)),
        *(f"--python={sys.executable}", f"--python-platform={platform}"),
        *(f"--python-version={python}", "--only-binary=:all:", f"--no-binary={WITHOUT_WHEEL}"),
        *(f"--extra={extra}" for extra in PLATFORMS[platform]),
    ]
    settings = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    result = subprocess.run(command, env=settings, capture_output=True, text=True, check=False)
    return (result.stderr or "uv failed") if result.returncode else None


def main() -> None:
    """Prints a line for each platform and Python, and fails if one does not resolve."""
    allowed = SpecifierSet(tomllib.loads(PROJECT.read_text("utf-8"))["project"]["requires-python"])
    targets = list(itertools.product(PLATFORMS, allowed.filter(f"3.{n}" for n in range(30))))
    with ThreadPoolExecutor(4) as pool:
        complaints = list(pool.map(resolve, *zip(*targets, strict=True)))
    for (platform, python), complaint in zip(targets, complaints, strict=True):
        print(f"{platform}, Python {python}: {complaint or 'resolves'}")
    sys.exit(any(complaints))


if __name__ == "__main__":
    main()
