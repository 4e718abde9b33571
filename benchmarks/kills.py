"""Kills a run at random moments, and holds the result against an unbroken run, bit for bit.

python benchmarks/kills.py DATA.h5 [KILLS]
"""

import collections
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from support.killing import differences, kill_once, saved_variables, train_command

from ssl_net.commands.runner import start_tensorflow


def main(data: Path, kills: int) -> None:
    command, rng = (
        train_command(data.absolute(), f"--steps={48 * max(1, kills // 20)}"),
        random.Random(0),
    )
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        killed, unbroken = Path("killed"), Path("unbroken")
        moments = collections.Counter(kill_once(command, killed, rng, 10) for _ in range(kills))
        for run_dir in (killed, unbroken):
            subprocess.run([*command, f"--run_dir={run_dir}"], check=True, capture_output=True)
        start_tensorflow()
        found = differences(killed, unbroken)
        print(f"Killed {kills} times: {dict(moments)}")
        print(
            f"{len(found)} differences in {len(saved_variables(unbroken))} variables and the logs"
        )
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 20)
