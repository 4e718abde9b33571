"""Defines what each study trains and compares, without importing TensorFlow."""

from collections.abc import Sequence
from typing import NamedTuple


class Contrast(NamedTuple):
    """Two methods to set against each other. The label says what only the first one has."""

    label: str
    first: str
    second: str


class Design(NamedTuple):
    """The methods of a study, named as `study.Study` takes them, and the pairs to compare."""

    name: str
    methods: tuple[str, ...]
    comparisons: tuple[Contrast, ...]
    preset: str | None = None  # With None, the data set's default preset.


def against_the_first(methods: Sequence[str]) -> Design:
    """Returns the design that sets every other method against the first."""
    contrasts = (Contrast(f"{name} against {methods[0]}", name, methods[0]) for name in methods[1:])
    return Design("compare", tuple(methods), tuple(contrasts))


BASELINES = Design(
    "baselines",
    ("full", "stage_1", "end_to_end", "medoid", "nearest_silhouette", "oracle"),
    (
        Contrast("SSL-Net against 3D-LMNet-style", "full", "stage_1"),
        Contrast("SSL-Net against PSG-style", "full", "end_to_end"),
        Contrast("SSL-Net against the medoid", "full", "medoid"),
        Contrast("SSL-Net against the nearest silhouette", "full", "nearest_silhouette"),
        Contrast("SSL-Net against the oracle", "full", "oracle"),
    ),
)

ABLATION = Design(
    "ablation",
    (
        *("full", "no_pose_net", "stage_1", "end_to_end"),
        *("no_silhouette_loss", "strong_silhouette_loss", "chamfer_only", "emd"),
    ),
    (
        Contrast("Pose net, as in the paper", "full", "no_pose_net"),
        Contrast("Silhouette branch, as in the paper", "no_pose_net", "stage_1"),
        Contrast("Point auto-encoder, as in the paper", "stage_1", "end_to_end"),
        Contrast("Eq. 8 at equal steps, learned pose", "full", "no_silhouette_loss"),
        Contrast("Eq. 8 at equal steps, labelled pose", "no_pose_net", "chamfer_only"),
        Contrast(
            "Eq. 8 at equal steps, 20 times its weight",
            "strong_silhouette_loss",
            "no_silhouette_loss",
        ),
        Contrast("Point auto-encoder at equal steps", "chamfer_only", "end_to_end"),
        Contrast("More steps, with chamfer alone", "chamfer_only", "stage_1"),
        Contrast("Approximate matching in the loss", "emd", "full"),
    ),
)

FEW_CLOUDS = Design(
    "few_clouds",
    ("no_silhouette_loss", "few_clouds", "few_clouds_all_pictures", "few_clouds_projection"),
    (
        Contrast("The other models' pictures, by Eq. 8", "few_clouds_all_pictures", "few_clouds"),
        Contrast("Their pictures, by projection", "few_clouds_projection", "few_clouds"),
        Contrast("Their clouds and cameras too", "no_silhouette_loss", "few_clouds"),
    ),
)

PLUS_PARTS = Design(
    "plus_parts",
    ("full", "blind", "one_peak", "no_pretraining", "no_emd"),
    (
        Contrast("Features sampled at each point", "full", "blind"),
        Contrast("A peak of azimuth for each likely side", "full", "one_peak"),
        Contrast("A pretrained encoder", "full", "no_pretraining"),
        Contrast("The EMD term", "full", "no_emd"),
    ),
    preset="plus",
)
