"""Scores the shipped model in the camera's frame, and checks that its confidence ranks the results.

python experiments/check_confidence.py --data=x.h5 [--split=val] [--fit]
python experiments/check_confidence.py --photographs=DIR

DIR holds a.jpg, a.mask.png and a.npy, which has 1024 points of the object in the camera's frame.
"""

import sys
from pathlib import Path

import numpy as np
from absl import flags
from scipy import optimize, stats

import _environment  # noqa: F401
import ssl_net
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.inference import confidence
from ssl_net.settings import SPLITS


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("data", None, "A data set with cameras.", flag_values=values)
    flags.DEFINE_enum("split", "val", SPLITS, "Of the data.", flag_values=values)
    flags.DEFINE_string("photographs", None, "A folder, in place of --data.", flag_values=values)
    flags.DEFINE_bool("fit", False, "Print the factors that fit best.", flag_values=values)


def run(values: flags.FlagValues) -> None:
    if bool(values.data) == bool(values.photographs):
        raise UserError("give either --data or --photographs")
    if values.fit and (values.photographs or values.split != "val"):
        raise UserError("--fit takes only the validation split of --data")
    start_tensorflow()
    from ssl_net.evaluation import protocol

    predictor = ssl_net.load()
    if values.data:
        with Store(Path(values.data).expanduser()) as store:
            if not store.has_cameras:
                raise UserError(f"{store.path} has no cameras")
            views = store.views_of(store.models_in(values.split))
            result = predictor.predict(store.pictures(views))
            truths = store.truths(store.models_of(views)) @ store.poses(views)[0].swapaxes(1, 2)
    else:
        paths = sorted(Path(values.photographs).expanduser().glob("*.jpg"))
        result = predictor.predict(paths, [path.with_suffix(".mask.png") for path in paths])
        truths = np.stack([np.load(path.with_suffix(".npy")) for path in paths]).astype(np.float32)

    cases = [("", "", number) for number in range(len(truths))]
    cds = protocol.chamfer_score(*protocol.align(result.camera_points, truths, cases, seed=0))
    evidence, is_right = predictor.evidence(result), cds < confidence.RIGHT_BELOW
    found = confidence.confidence_from(evidence)
    is_warned = found < confidence.DOUBTFUL_BELOW
    print(f"{len(cds)} pictures: CD {cds.mean():.2f}, and {is_right.mean():.0%} are right")
    print(f"Mean confidence {found.mean():.2f}; Spearman {stats.spearmanr(-found, cds)[0]:.2f}")
    print(f"Warned of {(is_warned & ~is_right).sum()} of {(~is_right).sum()} wrong clouds,", end="")
    print(f" and of {(is_warned & is_right).sum()} of {is_right.sum()} right ones")
    if values.fit:
        signed = evidence * np.where(is_right, 1, -1)[:, None]
        best = optimize.minimize(lambda x: np.logaddexp(0, -signed @ x).mean(), 0 * signed[0]).x
        print(f"Factors: {tuple(np.round(best, 3).tolist())}")


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
