import os
import re
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
import tensorflow as tf
from support import refusal, ssl_net
from tensorflow.python.framework import kernels

from ssl_net import ops
from ssl_net.errors import UserError
from ssl_net.ops import builder, gpu_check, library, nvrtc
from ssl_net.training.device import describe_device

without_gpu = pytest.mark.skipif(
    bool(tf.config.list_physical_devices("GPU")), reason="pretends to have a GPU"
)
with_nvrtc = pytest.mark.skipif(sys.platform != "linux", reason="NVRTC is installed on Linux")


def operations_in(function, *arguments):
    graph = tf.function(function, autograph=False).get_concrete_function(*arguments).graph
    return {operation.type: operation for operation in graph.get_operations()}


def put_on_path(monkeypatch, name, script):
    program = Path(name).absolute()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


def test_the_loss_and_the_metric_run_the_compiled_ops():
    cloud = tf.TensorSpec([1, 8, 3])
    assert "SslNetNearestNeighbors" in operations_in(ops.chamfer_distance, cloud, cloud)
    assert "SslNetMatch" in operations_in(ops.earth_movers_distance, cloud, cloud)
    assert "SslNetIcp" in operations_in(ops.icp, cloud, cloud)


def test_the_ops_compile_after_xla_has_already_been_used():
    program = """if True:
        import tensorflow as tf
        from ssl_net import ops
        tf.function(tf.sin, jit_compile=True)(tf.ones(3))
        compiled = tf.function(ops.chamfer_distance, jit_compile=True)
        print(float(compiled(tf.zeros([1, 3]), tf.constant([[0.0, 3, 4]]))))
    """
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "10.0\n", result.stderr


def test_another_tensorflow_processor_or_source_needs_another_library(monkeypatch, tmp_path):
    sources = shutil.copytree(builder.SOURCES, tmp_path / "custom_ops")
    paths = [builder.library_path()]
    monkeypatch.setattr(builder, "SOURCES", sources)
    assert builder.library_path() == paths[0]

    (sources / "kernels" / "cpu" / "simd.h").write_text("// Changed.")
    paths.append(builder.library_path())
    monkeypatch.setattr(tf, "__version__", "2.99.0")
    paths.append(builder.library_path())
    monkeypatch.setattr(builder, "cpu_features", lambda: frozenset({"other"}))
    paths.append(builder.library_path())
    assert len(set(paths)) == len(paths)


@pytest.mark.parametrize(("compiler", "remedy"), [("no-such-c++", "install one"), ("false", "CXX")])
def test_a_missing_or_broken_compiler_gets_a_remedy(monkeypatch, tmp_path, compiler, remedy):
    monkeypatch.setenv("SSL_NET_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", compiler)
    with pytest.raises(UserError, match=remedy):
        builder.build_library()
    assert not builder.library_path().exists()


@with_nvrtc
@pytest.mark.parametrize("capability", [61, 75, 86, 90, 120, 990])
def test_nvrtc_alone_builds_every_kernel_for_every_card(monkeypatch, tmp_path, capability):
    monkeypatch.setenv("SSL_NET_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    built = builder.build_cuda_kernels(capability)
    # A card that NVRTC does not know gets PTX, which the driver translates.
    assert built.match("compute_*.ptx" if capability == 990 else f"sm_{capability}-*.cubin")
    launchers = (builder.SOURCES / "kernels" / "cuda" / "launchers.cc").read_text()
    calls = re.findall(r"[Ll]aunch\((.*)", launchers)
    names = {name for call in calls for name in re.findall(r'"(\w+)"', call)}
    assert len(names) > 10
    assert all(name.encode() in built.read_bytes() for name in names)


@with_nvrtc
def test_a_changed_kernel_is_built_again_and_its_errors_are_shown(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_NET_CACHE", str(tmp_path))
    sources = shutil.copytree(builder.SOURCES, tmp_path / "my ops, à part")
    monkeypatch.setattr(builder, "SOURCES", sources)
    builder.build_cuda_kernels(90)
    (sources / "kernels" / "cuda" / "auction.cu").write_text("nonsense")
    with pytest.raises(UserError, match=r"auction\.cu"):
        builder.build_cuda_kernels(90)


@pytest.mark.parametrize("kind", ["library", "kernels"])
def test_a_damaged_file_in_the_cache_is_built_again(monkeypatch, tmp_path, capsys, kind):
    whole = bytes(range(1, 256))
    monkeypatch.setenv("SSL_NET_CACHE", str(tmp_path))
    monkeypatch.setattr(builder.compiler, "compile_library", lambda _, out: out.write_bytes(whole))
    monkeypatch.setattr(nvrtc, "compile_kernels", lambda *_: whole)
    monkeypatch.setattr(nvrtc, "target_for", lambda _: "sm_90")
    monkeypatch.setattr(nvrtc, "version", lambda: "12.9")
    build = builder.build_library if kind == "library" else lambda: builder.build_cuda_kernels(90)
    path = build()
    build()
    assert capsys.readouterr().err.count("Compiling") == 1
    for damaged in (whole[:100], b"", whole[:100] + bytes(155)):
        path.write_bytes(damaged)
        assert build().read_bytes() == whole
        assert f"{path} is damaged" in capsys.readouterr().err


def test_cards_can_be_named(monkeypatch):
    monkeypatch.setenv("SSL_NET_CUDA_ARCHS", "12.0, 8.6")
    assert {86, 120} <= set(builder.wanted_capabilities())
    monkeypatch.setenv("SSL_NET_CUDA_ARCHS", "sm_90")
    with pytest.raises(UserError, match=r"like 8\.6"):
        builder.wanted_capabilities()


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="needs a TensorFlow built for CUDA")
def test_the_ops_are_registered_for_gpus():
    library.load()
    for name in ("NearestNeighbors", "DistanceGradient", "Match", "ApproxMatch", "Icp"):
        registered = kernels.get_registered_kernels_for_op(f"SslNet{name}").kernel
        expected = {"CPU", "XLA_CPU_JIT", "XLA_GPU_JIT"} | ({"GPU"} if name != "Icp" else set())
        assert {kernel.device_type for kernel in registered} == expected


@pytest.mark.parametrize("fault", ["zeros", "error"])
def test_the_check_catches_a_device_that_fails(fault):
    raw_ops = library.load().raw_ops

    def match(a, b, **settings):
        result = raw_ops.ssl_net_match(a, b, **settings)
        if tf.executing_eagerly():
            return result
        if fault == "error":
            return raw_ops.ssl_net_match(a, tf.boolean_mask(b, [True, False]), **settings)
        return result._replace(distances=0 * result.distances)

    faulty = types.SimpleNamespace(**vars(raw_ops) | {"ssl_net_match": match})
    words = {"zeros": "matchings' costs differ", "error": "a kernel failed"}[fault]
    assert words in gpu_check.disagreement(faulty, "CPU:0", jit_compile=True)


@without_gpu
@pytest.mark.parametrize(
    ("missing", "reason"),
    [("nvrtc", "pip install"), pytest.param("answers", "on GPU:0, wrong", marks=with_nvrtc)],
)
def test_a_gpu_without_working_kernels_leaves_the_ops_to_the_cpu_and_says_so(
    monkeypatch, capsys, missing, reason
):
    loaded = library.load()
    details = {"compute_capability": (9, 0), "device_name": "H100"}
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["a GPU"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)
    monkeypatch.setattr(tf, "load_op_library", lambda path: loaded.raw_ops)
    monkeypatch.setattr(library, "_load", library._load.__wrapped__)
    monkeypatch.setattr(library, "disagreement", lambda *_: "wrong")
    if missing == "nvrtc":
        monkeypatch.setattr(nvrtc, "_nvrtc", nvrtc._nvrtc.__wrapped__)
        monkeypatch.setattr(nvrtc, "_LIBRARY", "no-such-library.so")

    assert not library.load().cuda_kernels
    assert reason in capsys.readouterr().err
    assert describe_device().startswith("GPU (H100), with the ops on the CPU")
    assert reason in refusal("doctor")


def test_the_doctor_says_what_was_built(monkeypatch, capsys):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    ssl_net("doctor")
    report = capsys.readouterr().out
    assert str(library.load().path) in report
    assert "CPU:0 gives the CPU kernels' answers" in report


@without_gpu
@pytest.mark.parametrize(
    ("script", "visible", "remedy"),
    [("echo GPU 0", "0", "and-cuda"), ("echo GPU 0", "", "unset it"), ("exit 9", "0", "driver")],
)
def test_the_doctor_names_the_remedy_for_an_unseen_gpu(monkeypatch, script, visible, remedy):
    put_on_path(monkeypatch, "nvidia-smi", script)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert remedy in refusal("doctor")
