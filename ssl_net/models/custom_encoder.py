"""Finds a researcher's own image encoder from its `module:Class` name."""

import inspect
import os
import pkgutil
import sys

import keras

from ssl_net.errors import UserError


def find_encoder(name: str) -> type[keras.layers.Layer]:
    """Imports the class, from the installed packages or else the working directory."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        encoder = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise UserError(
            f"cannot import the image encoder {name} ({error}); name it as module:Class, "
            "with the module installed or in the working directory"
        ) from error
    if not (inspect.isclass(encoder) and issubclass(encoder, keras.layers.Layer)):
        raise UserError(f"the image encoder {name} must be a subclass of keras.layers.Layer")
    try:
        inspect.signature(encoder).bind()
    except TypeError as error:
        raise UserError(f"the image encoder {name} must be made with no arguments") from error
    return encoder
