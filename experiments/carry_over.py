"""Scores `predict` on Blender's pictures from several heights, beside our renderer's.

python experiments/carry_over.py --meshes=DIR --data=x.h5 [--run_dir=shipped] [--out=DIR]

--data must have been prepared from --meshes, with +y up and the front to +x. Each validation model
is seen once from each height, through a 50 mm lens. Pictures that are in --out already are kept.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from absl import flags

import _environment  # noqa: F401
import ssl_net
from ssl_net import seeds
from ssl_net.commands import trained_run
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.data.rendering.lighting import studio
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.data.rendering.shapes import Shots, in_project_frame
from ssl_net.data.sources.mesh_folder import mesh_source
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.files.meshes import read_mesh
from ssl_net.files.pictures import encode_png
from ssl_net.files.tables import format_rows
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes
from ssl_net.runs.run_folder import require_run

_HEIGHTS = (0, 15, 30, 50)  # In degrees.
_LENS, _DISTANCE = 50 / 36, 1.75


def define(values: flags.FlagValues) -> None:
    trained_run.define_run_dir(values, default="shipped")
    flags.DEFINE_string("meshes", None, "The folder of meshes.", flag_values=values)
    flags.DEFINE_string("data", None, "The data set made from them.", flag_values=values)
    flags.DEFINE_string("out", "runs/carry-over", "For the pictures.", flag_values=values)


def stage(path: Path, name: tuple[str, str], stem: Path) -> None:
    """Writes our views of a model, and the same scene for Blender."""
    mesh, rng = in_project_frame(read_mesh(path, textured=False), Axes()), seeds.stream(*name)
    renderer, translation, views = Renderer(mesh), np.array([0, 0, _DISTANCE]), []

    def matrix(azimuth: float, degrees: float) -> np.ndarray:
        rotation = camera.rotations_at(np.array(azimuth), np.radians(degrees))
        return np.block([[rotation, translation[:, None]], [np.eye(4)[3]]])

    for number, height in enumerate(_HEIGHTS):
        azimuth = rng.uniform(0, 2 * np.pi)
        eye, sun = matrix(azimuth, height), matrix(azimuth + rng.uniform(-1.5, 1.5), 50)
        ours = renderer.render(eye[:3, :3], translation, studio(rng), _LENS * camera.VIEW_SIZE)
        Path(f"{stem}-{number}.ours.png").write_bytes(encode_png(ours))
        views.append({"camera": eye.tolist(), "sun": sun.tolist(), "lens": _LENS})
    # Faces that lie on one another would shade each other black.
    _, kept = np.unique(mesh.vertices[mesh.faces].sum(axis=1).round(5), axis=0, return_index=True)
    linear = np.pad(mesh.colours[kept] ** 2.2, [(0, 0), (0, 1)], constant_values=1)
    job = {
        "vertices": mesh.vertices.tolist(),
        "faces": mesh.faces[kept].tolist(),
        "corner_colours": linear.repeat(3, axis=0).ravel().tolist(),
        "views": views,
    }
    Path(f"{stem}.json").write_text(json.dumps(job))


def render(meshes: Path, names: list[tuple[str, str]], stems: list[Path]) -> None:
    if not shutil.which("blender"):
        raise UserError("this needs Blender on the PATH, such as Debian's `blender`")
    paths = {r.name: r.files[0] for r in mesh_source(meshes, None, Axes(), Shots(0), 0).recipes}
    for name, stem in zip(names, stems, strict=True):
        if name not in paths:
            raise UserError(f"{meshes} has no mesh of {'/'.join(name)}")
        if not Path(f"{stem}-{len(_HEIGHTS) - 1}.png").exists():
            stage(Path(paths[name]), name, stem)
    folder, script = stems[0].parent.resolve(), Path(__file__).with_name("_blender_views.py")
    command = ["blender", "--background", "--python-exit-code", "1", "--python", str(script)]
    subprocess.run([*command, "--", str(folder)], check=True, stdout=subprocess.DEVNULL)
    for stem in stems:
        Path(f"{stem}.json").unlink(missing_ok=True)


def run(values: flags.FlagValues) -> None:
    if not (values.meshes and values.data):
        raise UserError("give --meshes and --data")
    require_run(trained_run.named_run_dir(values))
    with Store(Path(values.data).expanduser()) as store:
        models = store.models_in("val")
        out = Path(values.out).expanduser() / store.fingerprint
        out.mkdir(parents=True, exist_ok=True)
        stems = [out / str(model) for model in models]
        names = [(store.categories[model], store.ids[model]) for model in models]
        render(Path(values.meshes).expanduser(), names, stems)
        start_tensorflow()
        from ssl_net.evaluation import protocol

        predictor = ssl_net.load(values.run_dir)

        def score(ending: str) -> str:
            clouds = predictor.predict([f"{stem}-{ending}" for stem in stems]).points
            pairs = protocol.align(clouds, store.truths(models), [(*n, 0) for n in names], seed=0)
            scores = protocol.chamfer_score(*pairs)
            return f"{protocol.category_mean(scores, store.categories[models]):.2f}"

        rows = [["CD from a height of", *(f"{height}°" for height in _HEIGHTS)]]
        for label, ending in (("our renderer", "ours.png"), ("Blender's Cycles", "png")):
            rows.append([label, *(score(f"{number}.{ending}") for number in range(len(_HEIGHTS)))])
        print(f"Weights: {predictor.description}\nData:    {store.describe()}, val split\n")
    print(format_rows(rows, has_total=False))


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
