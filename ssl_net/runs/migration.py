"""Reads the records of run folders of formats 1 and 2.

Those held only the settings that differed from the values here, so these must never change.
"""

from typing import Any

OLD_PHASE = {
    "frozen": (),
    "draw": "views",
    "epochs": 0,
    "steps": 0,
    "batch_size": 32,
    "lanes": 1,
    "learning_rate": 1e-5,
    "cosine_decay": False,
    "muon": False,
    "weight_decay": 1e-5,
    "squared_chamfer": True,
    "feature_weight": 1.0,
    "silhouette_weight": 1.0,
    "pose_weight": 1.0,
    "emd_weight": 0.0,
    "projection_weight": 0.0,
    "labelled_share": 1.0,
    "bare_pictures": 0,
    "views_per_object": 1,
    "mirror": False,
    "recolour": False,
    "stretch": 0.0,
    "validate_every": 1000,
    "validation_views": 2048,
}
_OLD_SIZES: dict[str, dict[str, Any]] = {
    "ssl_net": {
        "image_widths": (32, 64, 128, 256, 512),
        "silhouette_widths": (32, 64, 128, 256, 512),
        "point_widths": (64, 128, 128, 256),
        "point_decoder_widths": (256, 256),
        "encoded_points": 2048,
    },
    "plus": {"pretrained": True, "looks_at_picture": True, "azimuth_harmonics": 12},
}


def whole_run(content: dict[str, Any]) -> dict[str, Any]:
    """Returns the content of a `run.json` of any format as the newest has it."""
    sizes = {"model": "ssl_net", "points": 2048, "picture_size": 128, "features": 512}
    sizes |= content["architecture"]
    return {**content, "architecture": _OLD_SIZES.get(str(sizes["model"]), {}) | sizes}


def whole_phase(settings: dict[str, Any]) -> dict[str, Any]:
    """Returns a phase's settings of any format as the newest has them."""
    return OLD_PHASE | settings
