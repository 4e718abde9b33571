"""The published forms of ShapeNet, and how to find them in a folder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ssl_net.data.sources.shapenet import surfaces, views
from ssl_net.data.splits import Name
from ssl_net.files.folders import as_name, walk
from ssl_net.geometry.frames import Axes


class Layout(NamedTuple):
    """A published form of ShapeNet: its entry in each `<synset>/<id>/`, its reader and its axes."""

    title: str
    entry: str
    read: Callable
    axes: Axes = Axes()

    def __str__(self) -> str:
        return f"<synset>/<id>/{self.entry} ({self.title})"


# In each list, the first is preferred: it is what the paper used.
VIEW_LAYOUTS = (
    Layout("3D-R2N2's renderings", "rendering", views.read_r2n2),
    Layout("Occupancy Networks' views", "img_choy2016", views.read_occupancy),
)
MESH_LAYOUTS = (
    Layout("ShapeNetCore v1", "model.obj", surfaces.read_core_v1),
    Layout(
        "ShapeNetCore v2", "models/model_normalized.obj", surfaces.read_core_v2, Axes("+y", "-z")
    ),
)
SHAPE_LAYOUTS = (
    Layout("3D-LMNet's clouds", "pointcloud_2048.npy", surfaces.read_lmnet, Axes("-x", "+z")),
    *MESH_LAYOUTS,
    Layout("Occupancy Networks' clouds", "pointcloud.npz", surfaces.read_occupancy),
)

# For each layout that was found, the folder of each model, by (synset, id).
Finds = dict[Layout, dict[Name, Path]]


def find_models(top: Path, layouts: Sequence[Layout] = VIEW_LAYOUTS + SHAPE_LAYOUTS) -> Finds:
    """Finds the models of these layouts, at any depth below `top`."""
    finds: Finds = {layout: {} for layout in layouts}
    for folder, folders, files in walk(top.absolute()):
        names = {*folders, *files}
        for layout, models in finds.items():
            first, _, rest = layout.entry.partition("/")
            if first in names and (not rest or (folder / layout.entry).exists()):
                models.setdefault((as_name(folder.parent.name), as_name(folder.name)), folder)
                folders.clear()
    return {layout: models for layout, models in finds.items() if models}


def choose(counts: dict[Layout, int]) -> Layout:
    """Returns the preferred layout, unless another has far more of the models."""
    return next(layout for layout, count in counts.items() if count >= 0.9 * max(counts.values()))
