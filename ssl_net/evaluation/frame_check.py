"""Refuses clouds that are plainly in another frame than the targets, which ICP cannot undo."""

import numpy as np

from ssl_net import ops, seeds
from ssl_net.errors import UserError
from ssl_net.evaluation.saved_clouds import SavedClouds
from ssl_net.geometry.frames import ALL_AXES, to_unit_side
from ssl_net.settings import SCORED_POINTS

_CASES = 192
# A case prefers a frame whose CD is at most this share of the other's. A frame is plainly better
# when the mean does too, and the cases that prefer it lead by that share of all.
_CLEARLY_LOWER, _CLEAR_LEAD = 0.9, 0.15


def require_same_frame(method: SavedClouds, split: str) -> None:
    """Tries all 24 axes on a sample of the views, in the object's frame and in the camera's."""
    store = method.store
    views = seeds.stream("frames").permutation(method.views_in(split))[:_CASES]
    targets = to_unit_side(store.truths(store.models_of(views)))
    rng = seeds.stream("frame points")
    clouds = [
        rng.choice(to_unit_side(cloud), SCORED_POINTS, replace=len(cloud) < SCORED_POINTS)
        for answer in method.answers(views, 1)
        for cloud in answer.clouds
    ]
    as_in_files = np.stack(clouds) @ method.axes.rotation
    turned = [axes.to_project(as_in_files) for axes in ALL_AXES]

    def distances(clouds: np.ndarray) -> np.ndarray:
        return 100 * ops.chamfer_distance(to_unit_side(clouds), targets).numpy()

    fixed = np.array([distances(clouds) for clouds in turned])
    with_camera = fixed
    if store.has_cameras:
        rotations, _ = store.poses(views)
        with_camera = np.array([distances(clouds @ rotations) for clouds in turned])
    given = fixed[ALL_AXES.index(method.axes)]
    best, best_with_camera = (found[found.mean(axis=1).argmin()] for found in (fixed, with_camera))

    if _plainly_beats(best_with_camera, given) and best_with_camera.mean() < best.mean():
        finding = "they turn with the camera; turn each back by its view's rotation"
        best = best_with_camera
    elif _plainly_beats(best, given):
        finding = f"give {ALL_AXES[fixed.mean(axis=1).argmin()].flags}"
    else:
        return
    raise UserError(
        f"the clouds are in another frame than {method.axes.flags}: {finding}, and the CD before "
        f"ICP of {len(views)} sampled views falls from {given.mean():.1f} to {best.mean():.1f}; "
        "--nocheck_frame scores them as they are"
    )


def _plainly_beats(first: np.ndarray, second: np.ndarray) -> bool:
    lead = np.mean(first < _CLEARLY_LOWER * second) - np.mean(second < _CLEARLY_LOWER * first)
    return bool(lead > _CLEAR_LEAD and first.mean() < _CLEARLY_LOWER * second.mean())
