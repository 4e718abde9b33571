"""Score the meshes of a run's predictions against their clouds, check them, and time them.

  python benchmarks/meshes.py --data=open.h5 [--run_dir=DIR] [--split=val]

It takes each model's first view. A mesh is sampled as `ssl-net evaluate --predictions` samples it.
"""

import sys
import time

import numpy as np
import trimesh
from absl import flags
from scipy import spatial

from ssl_net.commands import trained_run
from ssl_net.commands.runner import Command, run_command
from ssl_net.geometry.mesh import Mesh
from ssl_net.geometry.meshing import surface_of
from ssl_net.settings import CLOUD_POINTS

# A point this far from the mesh, and outside it, has been lost. The cloud's diagonal is about 1.
LOST = 0.03
# The protocol scores half of the points. One draw of them moves the change by a point or two.
DRAWS = 4


def define(values: flags.FlagValues) -> None:
    trained_run.define(values, "val")
    values.set_default("run_dir", "shipped")


def lost_share(cloud: np.ndarray, mesh: trimesh.Trimesh) -> float:
    """Returns the share of a cloud's points (n, 3) that the mesh leaves out."""
    far = cloud[spatial.KDTree(mesh.vertices).query(cloud)[0] > LOST]
    return np.count_nonzero(~mesh.contains(far)) / len(cloud) if len(far) else 0.0


def run(values: flags.FlagValues) -> None:
    with trained_run.opened(values, None) as (chain, store):
        from ssl_net.evaluation.comparison import points_of
        from ssl_net.evaluation.methods import Answer, TrainedModel
        from ssl_net.evaluation.protocol import category_mean, chamfer_score
        from ssl_net.evaluation.scoring import aligned

        models = store.models_in(values.split)
        views, categories = store.first_views[models], store.categories[models]
        answers = TrainedModel(chain, store).answers(views, 16)
        clouds = [cloud for answer in answers for cloud in answer.clouds]
        samples, seconds, sound, lost = [], [], [], []
        for cloud in clouds:
            start = time.thread_time()
            vertices, faces = surface_of(cloud)
            seconds.append(time.thread_time() - start)
            mesh = trimesh.Trimesh(vertices, faces)
            sound.append(mesh.is_volume and mesh.body_count == 1)
            lost.append(lost_share(cloud, mesh))
            surface = Mesh(vertices, faces, np.ones(faces.shape))
            samples.append(points_of(surface, CLOUD_POINTS, 0, "a").astype(np.float32))
        before, after = (
            np.mean([chamfer_score(*aligned(answer, store, seed)) for seed in range(DRAWS)], 0)
            for answer in (Answer(views, clouds), Answer(views, samples))
        )

    rows = {
        f"{name} ({own.sum()})": (before[own].mean(), after[own].mean())
        for name in np.unique(categories)
        for own in [categories == name]
    }
    rows["mean of categories"] = category_mean(before, categories), category_mean(after, categories)
    rows[f"mean of models ({len(models)})"] = before.mean(), after.mean()
    print("| | cloud's CD | mesh's CD | change |\n|---|--:|--:|--:|")
    for name, (of_cloud, of_mesh) in rows.items():
        print(f"| {name} | {of_cloud:.2f} | {of_mesh:.2f} | {of_mesh / of_cloud - 1:+.1%} |")
    print(f"\nClosed, oriented and in one piece: {sum(sound)} of {len(sound)}")
    print(f"Points left out: {np.mean(lost):.2%} on average, and {max(lost):.2%} at most")
    print(f"CPU seconds a mesh: median {np.median(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    run_command("meshes.py", Command(__doc__, define, run), sys.argv[1:])
