from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import cut_in_half

from ssl_net import lite


@pytest.fixture(scope="module")
def model():
    return lite.convert(lambda x: {"doubled": 2 * x}, x=(3,))


def test_a_model_is_converted_again_only_if_its_key_changed_or_it_is_damaged(model, monkeypatch):
    monkeypatch.setenv("SSL_NET_CACHE", "cache")
    source, made = Path("source"), []

    def conversions():
        function = lite.cached("double", [source], lambda: made.append(1) or model)
        assert_allclose(function(x=np.float32([1, 2, 3]))["doubled"], [2, 4, 6])
        return len(made)

    source.write_text("first")
    assert [conversions(), conversions()] == [1, 1]
    cut_in_half(next(Path("cache").glob("*.lite")))
    assert [conversions(), conversions()] == [2, 2]
    source.write_text("second")
    assert conversions() == 3
    monkeypatch.setenv("SSL_NET_CACHE", "source/not a folder")
    assert conversions() == 4
