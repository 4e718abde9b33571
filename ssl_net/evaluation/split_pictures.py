"""Writes a split's pictures to a folder, so that another method can be run on them."""

from pathlib import Path

import numpy as np

from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.files.replacement import OutputSet
from ssl_net.files.tables import as_text, write_csv
from ssl_net.progress import progress_bar

_CAMERA_COLUMNS = [*(f"r{i}{j}" for i in "123" for j in "123"), "tx", "ty", "tz", "focal_length"]


def write_pictures(store: Store, split: str, folder: Path, overwrite: bool) -> int:
    """Writes `<category>/<id>/<view>.png` and any `cameras.csv`, and returns how many pictures.

    The files are the data set's own RGBA PNG files, under the names that `SavedClouds` looks for.
    """
    models = store.models_in(split)
    for name in (*store.categories[models], *store.ids[models]):
        if name in ("", "..") or Path(name).name != name:
            raise UserError(f"{store.path} has the name {name!r}, which a folder cannot have")
    views, cameras = store.views_of(models), folder / "cameras.csv"
    paths = [folder / name for name in np.unique(store.categories[models])]
    paths += [cameras] if store.has_cameras else []
    subject = f"export of the {split} split's pictures (data {store.fingerprint})"
    files = OutputSet(paths, folder / ".ssl-net-pictures.json", subject, overwrite, [store.path])
    with files.writing() as scratch, progress_bar("pictures", len(views), "view") as bar:
        for model in models:
            home = scratch[folder / store.categories[model]] / store.ids[model]
            home.mkdir(parents=True)
            pngs = store.pngs(store.views_of(model[None]))
            for number, png in enumerate(pngs):
                (home / f"{number:02d}.png").write_bytes(png)
            bar.update(len(pngs))
        if store.has_cameras:
            _write_cameras(scratch[cameras], store, views)
    return len(views)


def _write_cameras(path: Path, store: Store, views: np.ndarray) -> None:
    rotations, translations = store.poses(views)
    cameras = np.column_stack([rotations.reshape(-1, 9), translations, store.focal_lengths(views)])
    rows = (
        [as_text(category), as_text(model_id), view, *camera]
        for (category, model_id, view), camera in zip(store.names_of(views), cameras, strict=True)
    )
    write_csv(path, ["category", "id", "view", *_CAMERA_COLUMNS], rows)
