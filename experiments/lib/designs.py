"""What each study trains and compares. Imports no TensorFlow."""

from typing import NamedTuple


class Comparison(NamedTuple):
    """What the first method has and the second lacks."""

    label: str
    first: str
    second: str


class Design(NamedTuple):
    """Methods are named as in `variants.VARIANTS` and `evaluation.baselines.BASELINES`."""

    name: str
    methods: tuple[str, ...]
    comparisons: tuple[Comparison, ...]
    preset: str | None = None  # By default, that of the data set.


BASELINES = Design(
    "baselines",
    ("full", "stage_1", "end_to_end", "medoid", "nearest_silhouette", "oracle"),
    (
        Comparison("SSL-Net against 3D-LMNet-style", "full", "stage_1"),
        Comparison("SSL-Net against PSG-style", "full", "end_to_end"),
        Comparison("SSL-Net against the medoid", "full", "medoid"),
        Comparison("SSL-Net against the nearest silhouette", "full", "nearest_silhouette"),
        Comparison("SSL-Net against the oracle", "full", "oracle"),
    ),
)

ABLATION = Design(
    "ablation",
    (
        *("full", "no_pose_net", "stage_1", "end_to_end"),
        *("no_silhouette_loss", "weak_silhouette_loss", "chamfer_only"),
    ),
    (
        Comparison("Pose net, as in the paper", "full", "no_pose_net"),
        Comparison("Silhouette branch, as in the paper", "no_pose_net", "stage_1"),
        Comparison("Point auto-encoder, as in the paper", "stage_1", "end_to_end"),
        Comparison("Eq. 8 at equal steps, learned pose", "full", "no_silhouette_loss"),
        Comparison("Eq. 8 at equal steps, labelled pose", "no_pose_net", "chamfer_only"),
        Comparison(
            "Eq. 8 at equal steps, a tenth of its weight",
            "weak_silhouette_loss",
            "no_silhouette_loss",
        ),
        Comparison("Point auto-encoder at equal steps", "chamfer_only", "end_to_end"),
        Comparison("More steps, with chamfer alone", "chamfer_only", "stage_1"),
    ),
)

FEW_CLOUDS = Design(
    "few_clouds",
    ("full", "few_clouds", "few_clouds_all_pictures"),
    (
        Comparison("Pictures of the other models", "few_clouds_all_pictures", "few_clouds"),
        Comparison("Their clouds and cameras too", "full", "few_clouds"),
    ),
)

PLUS_PARTS = Design(
    "plus_parts",
    ("full", "blind", "one_peak", "no_pretraining", "no_emd"),
    (
        Comparison("Features sampled at each point", "full", "blind"),
        Comparison("A peak of azimuth for each likely side", "full", "one_peak"),
        Comparison("A pretrained encoder", "full", "no_pretraining"),
        Comparison("The EMD term", "full", "no_emd"),
    ),
    preset="plus",
)
