"""Says whether this machine's GPU works with SSL-Net, and writes a report to paste into an issue.

python benchmarks/gpu_check.py [REPORT.md]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ssl_net.commands.runner import start_tensorflow
from ssl_net.files.atomic import write_text
from ssl_net.machine import core_count

_ROOT = Path(__file__).resolve().parents[1]
_MOST_LINES = 30


def section(title: str, *arguments: str) -> tuple[bool, str]:
    """Runs Python with the arguments, and returns whether it passed and its part of the report."""
    print(f"{title} ...", flush=True)
    start = time.perf_counter()
    result = subprocess.run([sys.executable, *arguments], cwd=_ROOT, capture_output=True, text=True)
    passed = result.returncode == 0
    lines = (result.stdout + ("" if passed else result.stderr)).strip().splitlines()
    verdict = f"{'passed' if passed else 'FAILED'} in {time.perf_counter() - start:.0f} s"
    return passed, "\n".join(
        [f"## {title}: {verdict}", "", "```", *lines[-_MOST_LINES:], "```", ""]
    )


def main(report: Path) -> None:
    start_tensorflow()
    from ssl_net.ops.library import own_gpus
    from ssl_net.training.device import why_gpu_is_unseen

    if not own_gpus():
        sys.exit(
            f"gpu-check needs a GPU: {why_gpu_is_unseen() or 'this machine has no NVIDIA card'}"
        )
    query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
    cards = "; ".join(subprocess.check_output(query, text=True).splitlines())

    workers = f"--numprocesses={min(core_count(), 9)}"
    tests = (
        "tests/training/test_gpu.py",
        "tests/ops/test_kernels.py",
        "-k",
        "GPU",
        workers,
        "--maxschedchunk=1",
    )
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/shapes.h5"
        sections = [
            section("Build", "-m", "ssl_net", "doctor"),
            section(
                "Kernels and phases against the CPU", "-m", "pytest", "-q", "--tb=line", *tests
            ),
            section("Speed of the ops", "benchmarks/gpu_ops.py"),
            section("Data", "-m", "ssl_net", "prepare", "--procedural=39", f"--out={data}"),
            section(
                "Speed of the paper's joint phase",
                "benchmarks/training.py",
                *(f"--data={data}", "--presets=paper", "--phases=joint", "--seconds=2"),
            ),
        ]
    heading = f"# SSL-Net on {cards}, with {core_count()} CPU cores\n"
    write_text(report, "\n".join([heading, *(text for _, text in sections)]))
    if not all(passed for passed, _ in sections):
        sys.exit(f"The GPU did not pass; see {report}")
    print(f"The GPU passed; see {report}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "gpu-check.md"))
