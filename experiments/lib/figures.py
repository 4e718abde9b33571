"""Draws the paper's qualitative figures, 7 to 10."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ssl_net.data.order import spread_views
from ssl_net.data.store import Store
from ssl_net.evaluation import examples
from ssl_net.evaluation.methods import CloudSource, predictions
from ssl_net.evaluation.scoring import Scores
from ssl_net.geometry.camera import angles_of
from ssl_net.geometry.silhouettes import iou
from ssl_net.models.paper.model import SSLNet
from ssl_net.plots.cloud_pictures import (
    COMMON_ROTATION,
    PREDICTED_COLOUR,
    TRUE_COLOUR,
    cloud_picture,
)
from ssl_net.plots.panels import Panel, draw_panels, on_black

_DPI = 200
_MODELS_WITH_SILHOUETTES = 6
_AZIMUTHS = np.radians([40, 160, 280])


def side_by_side(
    methods: Mapping[str, tuple[CloudSource, Scores]], split: str, title: str
) -> Figure:
    """Draws Figure 7 or 8, which shows the methods' clouds side by side.

    A row is its category's median view, by the mean CD of all the methods.
    """
    method, scores = next(iter(methods.values()))
    store = method.store
    cd = np.mean([found.columns["cd"] for _, found in methods.values()], axis=0)
    ranked = examples.ranked_by_category(cd, scores.categories).values()
    chosen = [examples.best_median_worst(rows)[1] for rows in ranked]
    views = method.views_in(split)[chosen]

    rows = [
        [Panel(on_black(picture), f"{category}/{model_id}"), _cloud_panel(truth, TRUE_COLOUR)]
        for picture, truth, (category, model_id, _) in zip(
            store.input_pictures(views),
            store.clouds(store.models_of(views)),
            store.names_of(views),
            strict=True,
        )
    ]
    for method, scores in methods.values():
        for row, cloud, case in zip(rows, method.clouds_for(views), chosen, strict=True):
            row.append(
                _cloud_panel(cloud, PREDICTED_COLOUR, f"CD {scores.columns['cd'][case]:.1f}")
            )
    return draw_panels(rows, ["Picture", "Truth", *methods], title, _DPI)


def recovered_silhouettes(model: SSLNet, store: Store, split: str, title: str) -> Figure:
    """Draws Figure 9: the split's first models, a category at a time, each from three sides."""
    rows = []
    for first in spread_views(store, split, _MODELS_WITH_SILHOUETTES, per_model=1):
        views = store.views_of(store.models_of(np.array([first])))
        azimuths, _ = angles_of(store.poses(views)[0])
        nearest = np.unique(np.cos(azimuths - _AZIMUTHS[:, None]).argmax(axis=1))
        ((batch, prediction),) = predictions(model, store, views[nearest], len(nearest))
        recovered = model.recover_silhouettes(prediction).numpy()
        overlaps = iou(recovered, batch.silhouettes)
        row = []
        for index, (category, model_id, view) in enumerate(store.names_of(views[nearest])):
            cloud = examples.for_drawing(prediction.points[index].numpy())
            row += [
                Panel(
                    batch.silhouettes[index, ..., 0].numpy(),
                    "" if index else f"{category}/{model_id}",
                ),
                Panel(batch.pictures[index].numpy().clip(0, 1), f"view {view:02d}"),
                Panel(cloud_picture(cloud, prediction.rotations[index].numpy(), PREDICTED_COLOUR)),
                Panel(recovered[index, ..., 0], f"IoU {overlaps[index]:.2f}"),
            ]
        rows.append(row)
    headings = ["Silhouette", "Picture", "Cloud, as posed", "Recovered"] * len(_AZIMUTHS)
    return draw_panels(rows, headings, title, _DPI)


def _cloud_panel(cloud: np.ndarray, colour: str, caption: str = "") -> Panel:
    return Panel(cloud_picture(examples.for_drawing(cloud), COMMON_ROTATION, colour), caption)
