import shutil

import pytest
import tensorflow as tf

from ssl_net import ops
from ssl_net.errors import UserError
from ssl_net.ops import library


def operations_in(function, *arguments):
    graph = tf.function(function, autograph=False).get_concrete_function(*arguments).graph
    return {operation.type for operation in graph.get_operations()}


def test_the_loss_and_the_metric_run_the_compiled_ops():
    cloud = tf.TensorSpec([1, 8, 3])
    assert "SslNetNearestNeighbors" in operations_in(ops.chamfer_distance, cloud, cloud)
    assert "SslNetMatch" in operations_in(ops.earth_movers_distance, cloud, cloud)
    assert "SslNetIcp" in operations_in(ops.icp, cloud, cloud)


def test_another_tensorflow_cpu_or_source_needs_another_library(monkeypatch, tmp_path):
    sources = shutil.copytree(library.SOURCES, tmp_path / "custom_ops")
    paths = [library.library_path()]
    monkeypatch.setattr(library, "SOURCES", sources)
    assert library.library_path() == paths[0]

    (sources / "kernels" / "simd.h").write_text("// Changed.")
    paths.append(library.library_path())
    monkeypatch.setattr(tf, "__version__", "2.99.0")
    paths.append(library.library_path())
    monkeypatch.setattr(library, "cpu_features", lambda: frozenset({"other"}))
    paths.append(library.library_path())
    assert len(set(paths)) == 4


@pytest.mark.parametrize(("compiler", "remedy"), [("no-such-c++", "install one"), ("false", "CXX")])
def test_a_missing_or_broken_compiler_gets_a_remedy(monkeypatch, tmp_path, compiler, remedy):
    monkeypatch.setenv("SSL_NET_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", compiler)
    with pytest.raises(UserError, match=remedy):
        library.build()
    assert not library.library_path().exists()
