import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest
import tensorflow as tf
from support import refusal, ssl_net
from tensorflow.python.framework import kernels

from ssl_net import compilers, ops
from ssl_net.errors import UserError
from ssl_net.ops import builder, gpu_check, library
from ssl_net.training.device import describe_device

without_gpu = pytest.mark.skipif(
    bool(tf.config.list_physical_devices("GPU")), reason="pretends to have a GPU"
)


def operations_in(function, *arguments):
    graph = tf.function(function, autograph=False).get_concrete_function(*arguments).graph
    return {operation.type: operation for operation in graph.get_operations()}


def put_on_path(monkeypatch, name, script):
    program = Path(name).absolute()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return str(program)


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
    recipe = builder.current_recipe()._replace(cuda=None)
    sources = shutil.copytree(compilers.SOURCES, tmp_path / "custom_ops")
    paths = [builder.library_path(recipe)]
    monkeypatch.setattr(compilers, "SOURCES", sources)
    assert builder.library_path(recipe) == paths[0]

    for changed in ("cpu/simd.h", "cuda/auction.cu"):
        (sources / "kernels" / changed).write_text("// Changed.")
        paths.append(builder.library_path(recipe))
    monkeypatch.setattr(tf, "__version__", "2.99.0")
    paths.append(builder.library_path(recipe))
    monkeypatch.setattr(builder, "cpu_features", lambda: frozenset({"other"}))
    paths.append(builder.library_path(recipe))
    for release, card in [(12, 86), (12, 90), (13, 90)]:
        cuda = compilers.Cuda(put_on_path(monkeypatch, "nvcc", f"echo {release}"), (card,))
        paths.append(builder.library_path(recipe._replace(cuda=cuda)))
    assert len(set(paths)) == len(paths)


@pytest.mark.parametrize(("compiler", "remedy"), [("no-such-c++", "install one"), ("false", "CXX")])
def test_a_missing_or_broken_compiler_gets_a_remedy(monkeypatch, tmp_path, compiler, remedy):
    monkeypatch.setenv("SSL_NET_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", compiler)
    recipe = builder.current_recipe()._replace(cuda=None)
    with pytest.raises(UserError, match=remedy):
        builder.build(recipe)
    assert not builder.library_path(recipe).exists()


def test_a_broken_nvcc_leaves_a_library_for_the_cpu(monkeypatch, tmp_path):
    # This compiler's output is its arguments.
    monkeypatch.setenv("CXX", put_on_path(monkeypatch, "cc", 'for o; do :; done; echo "$@" >"$o"'))
    cuda = compilers.Cuda(put_on_path(monkeypatch, "nvcc", "echo too old >&2; exit 1"), (90,))
    built = tmp_path / "ops.so"
    compilers.compile_library(built, compilers.Recipe([], cuda=cuda))
    assert "absent.cc.o" in built.read_text()
    assert "too old" in compilers.log_of(built).read_text()


def test_cards_get_machine_code_and_later_ones_ptx(monkeypatch):
    monkeypatch.setenv("SSL_NET_CUDA_ARCHS", "12.0, 8.6")
    flags = compilers.Cuda("nvcc", builder.wanted_architectures()).flags()
    assert [flag.partition("code=")[2].rpartition("=")[2] for flag in flags] == [
        "sm_86",
        "sm_120",
        "compute_120",
    ]
    monkeypatch.setenv("SSL_NET_CUDA_ARCHS", "sm_90")
    with pytest.raises(UserError, match=r"like 8\.6"):
        builder.wanted_architectures()


@pytest.mark.skipif(not builder.current_recipe().cuda, reason="needs nvcc and SSL_NET_CUDA_ARCHS")
def test_the_cuda_kernels_are_linked_and_registered():
    assert library.load().cuda
    shared_symbols = subprocess.check_output(["nm", "-D", library.load().path], text=True)
    assert "cudaLaunchKernel" not in shared_symbols, "it would mix two CUDA runtimes"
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
def test_with_a_gpu_and_no_nvcc_the_ops_stay_on_the_cpu_and_say_so(monkeypatch, capsys):
    loaded = library.load()
    if loaded.cuda:
        pytest.skip("needs a library without CUDA")
    details = {"compute_capability": (9, 0), "device_name": "H100"}
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["a GPU"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)
    monkeypatch.setattr(tf, "load_op_library", lambda path: loaded.raw_ops)
    monkeypatch.setattr(library, "_load", library._load.__wrapped__)
    monkeypatch.setenv("NVCC", "no-such-nvcc")

    cloud = tf.TensorSpec([1, 8, 3])
    assert "CPU" in operations_in(ops.earth_movers_distance, cloud, cloud)["SslNetMatch"].device
    assert "runs on the CPU: nvcc was not found" in capsys.readouterr().err
    assert describe_device().startswith("GPU (H100), with the ops on the CPU")
    assert "install NVIDIA's CUDA toolkit" in refusal("doctor")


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
