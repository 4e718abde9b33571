"""Finds a researcher's own code from its `module:name`."""

import os
import pkgutil
import sys
from typing import Any, TypeVar

from ssl_net.errors import UserError

Wanted = TypeVar("Wanted")


def is_import_name(name: str) -> bool:
    """Says whether a name points into a module, and is not one of the project's own."""
    return ":" in name


def imported(name: str, role: str) -> Any:
    """Returns the named object, from the installed packages or else the working directory."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(name.replace(".py:", ":"))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise UserError(
            f"cannot import the {role} {name} ({error}); name it as module:name, "
            "with the module installed or in the working directory"
        ) from error


def imported_instance(name: str, kind: type[Wanted]) -> Wanted:
    """Returns the named object, which must be of the given class."""
    role = kind.__name__.lower()
    if not isinstance(found := imported(name, role), kind):
        raise UserError(f"the {role} {name} must be a {kind.__module__}.{kind.__name__}")
    return found
