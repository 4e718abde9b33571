"""Helpers for tests that go through the command line."""

from pathlib import Path

import pytest

from ssl_net.commands.main import main
from ssl_net.data.store import Store

SUPPORT = Path(__file__).resolve().parent
TINY_SCHEDULE = ("--steps=2", "--batch_size=4")


def ssl_net(*arguments):
    main(arguments)


def refusal(*arguments):
    """The one line that a failing command ends with."""
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    message = caught.value.code
    assert isinstance(message, str), "a message makes the exit status 1"
    assert "\n" not in message
    return message


def contents(folder):
    """Every visible file's bytes."""
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def prepared(*flags):
    """The store x.h5, made with these flags, and open."""
    main(["prepare", *flags, "--out=x.h5", "--overwrite"])
    return Store(Path("x.h5"))


def problems_of(store):
    return {problem.id: problem.reason for problem in store.problems()}


def record(name, run_dir="run"):
    from ssl_net.runs.phase_folder import PhaseFolder

    return PhaseFolder(Path(run_dir), name).read()


def trained_model(run_dir="run"):
    from ssl_net.runs.chain import load_trained
    from ssl_net.runs.run_folder import require_run

    return load_trained(Path(run_dir), require_run(Path(run_dir)))


def training_batches(store, phase, seed=0, first_step=0):
    """The phase's batches with pictures, up to its last step."""
    from ssl_net.data.batches import to_batch, training_examples

    examples = training_examples(store, phase, seed, first_step, has_pictures=True)
    return map(to_batch, examples.take(phase.steps - first_step))
