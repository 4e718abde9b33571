"""Two logical devices, and two workers on loopback, against a single device."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import record, ssl_net
from support.killing import saved_variables, steps_logged, train_command

# The rate is so low that each phase starts from the same weights, whatever rounding did before.
# Five examples do not split evenly.
ONE_STEP = ("--steps=1", "--batch_size=5", "--learning_rate=1e-12", "--precision=float32")
ON_LOGICAL_DEVICES = """
import sys
import tensorflow as tf
from ssl_net.commands.main import main
from ssl_net.training import distributed

(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
distributed._default_strategy = lambda: mirrored
main(sys.argv[1:])

# The point encoder by itself, on a cloud with no near ties.
from ssl_net.models.paper.point_encoder import PointEncoder


def gradients(strategy):
    tf.keras.utils.set_random_seed(0)
    clouds = tf.random.stateless_normal([4, 20, 3], [0, 0])
    with strategy.scope():
        encoder = PointEncoder([8, 8, 8], 20, "encoder")
        encoder(clouds)

    def share():
        replica = tf.distribute.get_replica_context()
        own = clouds[replica.replica_id_in_sync_group :: replica.num_replicas_in_sync]
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(encoder(own, training=True) ** 2)
        parts = tape.gradient(loss, encoder.trainable_variables)
        return tf.concat([tf.reshape(part, [-1]) for part in parts], axis=0)

    return tf.function(lambda: strategy.reduce("sum", strategy.run(share), axis=None))()


one, two = gradients(tf.distribute.get_strategy()), gradients(mirrored)
assert tf.norm(one - two) < 1e-5 * tf.norm(one), (one, two)
"""


@pytest.fixture(scope="module")
def single(data, tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("single")):
        ssl_net(*train_command(data, *ONE_STEP, "--run_dir=run")[3:])
        return saved_variables(Path("run"))


def assert_matches(run_dir, single):
    """After one step, Adam's first average is a tenth of the gradient."""
    found = saved_variables(run_dir)
    assert found.keys() == single.keys()
    for phase in {name.partition("/")[0] for name in single}:
        names = [name for name in single if name.startswith(f"{phase}/")]
        # A gradient that should be zero, as before a batch norm, is only rounding.
        noise = 1e-6 * max(np.abs(single[name]).max() for name in names if single[name].ndim)
        for name in names:
            # Rounding can change which point is nearest or highest, and so a gradient's route.
            chooses_points = phase in ("point_autoencoder", "cloud_to_silhouette", "joint")
            tolerance = 3e-2 if chooses_points and "optimizer" in name else 2e-4
            error = np.linalg.norm(found[name] - single[name])
            assert error <= tolerance * np.linalg.norm(single[name]) + noise, name


@contextlib.contextmanager
def two_workers(command):
    """Each in a directory of its own, as on two machines."""
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("localhost", 0))
        addresses = [f"localhost:{each.getsockname()[1]}" for each in (first, second)]
    workers = []
    for index, home in enumerate(map(Path, ["chief", "other"])):
        home.mkdir(exist_ok=True)
        config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
        environment = {**os.environ, "TF_CONFIG": json.dumps(config), "no_proxy": "localhost"}
        with open(f"{home}.log", "w") as log:
            options = {"cwd": home, "env": environment, "stdout": log, "stderr": log}
            workers.append(subprocess.Popen([*command, "--run_dir=run"], **options))
    try:
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def statuses(workers):
    found = [worker.wait(timeout=300) for worker in workers]
    print(Path("chief.log").read_text(), Path("other.log").read_text())
    return found


def wait_for_a_save_after(step, workers):
    while not (saved := record("point_autoencoder", "chief/run")) or saved.step <= step:
        assert [worker.poll() for worker in workers] == [None, None], statuses(workers)
        time.sleep(0.01)


def test_two_devices_take_a_single_ones_step(data, single):
    flags = train_command(data, *ONE_STEP, "--run_dir=run")[3:]
    subprocess.run([sys.executable, "-c", ON_LOGICAL_DEVICES, *flags], check=True)
    assert record("joint").environment["device"].startswith("2 x ")
    assert_matches(Path("run"), single)


def test_two_workers_take_a_single_ones_step_and_only_the_chief_writes(data, single):
    with two_workers(train_command(data, *ONE_STEP)) as workers:
        assert statuses(workers) == [0, 0]
    assert_matches(Path("chief/run"), single)
    assert not list(Path("other").iterdir())


def test_xla_takes_the_same_step(data, single):
    ssl_net(*train_command(data, *ONE_STEP, "--run_dir=run", "--xla")[3:])
    assert record("joint").environment["xla"] == "on"
    assert_matches(Path("run"), single)


def test_a_job_resumes_after_losing_a_worker_and_ends_on_one_device(data):
    command = train_command(data, "--stage=1", "--steps=1", "--set=point_autoencoder.steps=48")
    with two_workers(command) as workers:
        wait_for_a_save_after(0, workers)
        workers[1].kill()
        assert statuses(workers)[0] != 0
    saved = record("point_autoencoder", "chief/run").step

    with two_workers(command) as workers:
        wait_for_a_save_after(saved, workers)
        workers[1].terminate()
        assert statuses(workers) == [128 + signal.SIGTERM] * 2
    assert saved < record("point_autoencoder", "chief/run").step < 48

    Path("chief/run").rename("moved")
    ssl_net(*command[3:], "--run_dir=moved")
    logged = steps_logged(Path("moved/logs/point_autoencoder"))
    assert logged["validation/cd"] == list(range(6, 49, 6))
