"""Our own model: it estimates the camera, and refines a coarse cloud against the picture."""

from ssl_net.models.method import Method
from ssl_net.models.plus.presets import PLUS, VARIANTS, PlusSizes

METHOD = Method(
    architecture=PlusSizes,
    model_class="ssl_net.models.plus.model:PlusNet",
    objectives="ssl_net.models.plus.objectives:OBJECTIVES",
    presets=(PLUS,),
    variants=VARIANTS,
)
