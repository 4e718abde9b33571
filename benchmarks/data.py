"""Times `ssl-net prepare` in about four minutes and 2 GB of TMPDIR.

    python benchmarks/data.py MESHES [meshes] [renderings]

MESHES is a folder of `<category>/<id>.ply`. Preparation is timed as the whole command. The
renderings are those meshes' views, in 3D-R2N2's and 3D-LMNet's layouts, and made noisy until they
are as large as the real files. Past the number of meshes, models are hard links to earlier ones.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from ssl_net.data.store import Store
from ssl_net.geometry import camera

SHAPENET_MODELS = 43_784
CORES = sorted(os.sched_getaffinity(0))


def prepare(cores: list[int], out: Path, *flags: str) -> tuple[float, float]:
    """Returns the command's seconds, and the peak megabytes of its largest process."""
    command = [sys.executable, "-m", "ssl_net", "prepare", *flags, f"--out={out}", "--overwrite"]
    os.sched_setaffinity(0, cores)
    start = time.perf_counter()
    with (log := out.with_suffix(".log")).open("w") as stream:
        process = subprocess.Popen(command, stdout=stream, stderr=stream)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    os.sched_setaffinity(0, CORES)
    if status:
        sys.exit(log.read_text())
    return seconds, usage.ru_maxrss / 1e3


def time_meshes(meshes: Path, data: Path, seconds: float) -> None:
    from data_peer import prepare_plainly

    with Store(data) as store:
        ours = len(store.ids) / seconds
    sample = sorted(meshes.glob("*/*.ply"))[::8]
    os.sched_setaffinity(0, CORES[-1:])
    start = time.perf_counter()
    for path in sample:
        prepare_plainly(path, np.random.default_rng(0))
    theirs = len(sample) / (time.perf_counter() - start)
    print(f"meshes, 1 core: {ours:.1f} models/s, plainly {theirs:.1f}: {ours / theirs:.1f}x")
    if len(CORES) > 1:
        all_cores, _ = prepare(CORES, data, f"--meshes={meshes}")
        print(f"meshes, {len(CORES)} cores: {ours * seconds / all_cores:.1f} models/s")


def write_model(store: Store, model: int, folder: Path) -> None:
    rng = np.random.default_rng(model)
    views = store.views_of(np.array([model]))
    (folder / "rendering").mkdir(parents=True)
    for number, picture in enumerate(store.pictures(views)):
        noise = rng.integers(5, size=picture.shape[:2], dtype=np.uint8) * (picture[..., 3] > 0)
        picture[..., :3] ^= noise[..., None]
        Image.fromarray(picture).save(folder / "rendering" / f"{number:02d}.png")
    rotations, translations = store.poses(views)
    cameras = [*np.degrees(camera.angles_of(rotations)), translations[:, 2] / 1.75]
    np.savetxt(folder / "rendering/rendering_metadata.txt", np.transpose(cameras), "%f %f 0 %f 25")
    for cloud in (*store.clouds(np.array([model])), *store.truths(np.array([model]))):
        np.save(folder / f"pointcloud_{len(cloud)}.npy", cloud[:, [1, 2, 0]] * [-1, -1, 1])


def time_renderings(data: Path, folder: Path, out: Path) -> None:
    seconds, written = {}, 0
    for count in (400, 4000):
        with Store(data) as store:
            distinct = min(len(store.ids), 400)
            for number in range(written, count):
                model = folder / "03001627" / str(number)
                if number < distinct:
                    write_model(store, number * len(store.ids) // distinct, model)
                else:
                    first = model.with_name(str(number % distinct))
                    shutil.copytree(first, model, copy_function=os.link)
        written = count
        seconds[count], peak = prepare(CORES, out, f"--renderings={folder}")
        print(
            f"renderings, {len(CORES)} cores, {count} models: {seconds[count]:.1f} s, {peak:.0f} MB"
        )
    each = (seconds[4000] - seconds[400]) / 3600
    minutes = (seconds[4000] + each * (SHAPENET_MODELS - 4000)) / 60
    size = out.stat().st_size / 4000 * SHAPENET_MODELS / 1e9
    view = np.mean([path.stat().st_size for path in folder.glob("*/*0/*/*.png")]) / 1e3
    print(f"  ShapeNet, projected: {minutes:.1f} min, {size:.1f} GB (views of {view:.1f} KB)")


def main(meshes: Path, parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data, renderings = Path(scratch, "meshes.h5"), Path(scratch, "renderings.h5")
        prepare(CORES, data, "--procedural=3")  # It compiles the ops, if need be.
        seconds, _ = prepare(CORES[-1:], data, f"--meshes={meshes}")
        if "meshes" in parts:
            time_meshes(meshes, data, seconds)
        if "renderings" in parts:
            time_renderings(data, Path(scratch, "download"), renderings)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["meshes", "renderings"])
