"""SSL-Net, as the paper describes it. `losses.py` has its equations, `model.py` its networks."""

from ssl_net.models.method import Method
from ssl_net.models.paper.presets import PAPER, QUICK, SMALL
from ssl_net.models.paper.sizes import PaperSizes
from ssl_net.models.paper.variants import VARIANTS

METHOD = Method(
    architecture=PaperSizes,
    model_class="ssl_net.models.paper.model:SSLNet",
    objectives="ssl_net.models.paper.objectives:OBJECTIVES",
    presets=(PAPER, SMALL, QUICK),
    variants=VARIANTS,
    without_cameras="chamfer_only",
    with_unlabelled="projection",
)
