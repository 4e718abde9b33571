"""Makes a researcher's own image encoder."""

import inspect
import sys

import keras

from ssl_net.errors import UserError
from ssl_net.models.importing import imported
from ssl_net.models.paper.sizes import PaperSizes


def build_encoder(sizes: PaperSizes) -> keras.layers.Layer:
    """Calls the class or function that `sizes.image_encoder` names.

    It is given `input_shape` and `include_top=False` if it takes them, as `keras.applications` do.
    """
    name = sizes.image_encoder
    make = imported(name, "image encoder")
    # A run folder names its encoder, and must not be able to call just anything.
    is_layer = inspect.isclass(make) and issubclass(make, keras.layers.Layer)
    package = getattr(make, "__module__", "").partition(".")[0]
    if not (is_layer or (inspect.isfunction(make) and package not in sys.stdlib_module_names)):
        raise UserError(
            f"the image encoder {name} must be a subclass of keras.layers.Layer, "
            "or a function that returns one"
        )
    offered = {"input_shape": (sizes.picture_size, sizes.picture_size, 3), "include_top": False}
    try:
        signature = inspect.signature(make)
        arguments = {key: value for key, value in offered.items() if key in signature.parameters}
        signature.bind(**arguments)
    except (TypeError, ValueError) as error:
        raise UserError(f"the image encoder {name} must be made with no arguments") from error
    if not isinstance(encoder := make(**arguments), keras.layers.Layer):
        raise UserError(f"the image encoder {name} must give a keras.layers.Layer or a keras.Model")
    return encoder
