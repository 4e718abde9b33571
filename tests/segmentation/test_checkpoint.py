"""Getting the weights, with an empty cache."""

from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from support.scenes import clutter, on

from ssl_net.errors import UserError
from ssl_net.preprocessing.photographs import find_object
from ssl_net.segmentation import checkpoint, network


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    """The downloads that were tried, all of which fail."""
    tried = []

    def unreachable(*arguments, **_):
        tried.append(arguments)
        raise ConnectionError

    monkeypatch.setenv("SSL_NET_CACHE", "cache")
    monkeypatch.delenv("SSL_NET_SAM", raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    for name in ("get_hf_file_metadata", "hf_hub_download"):
        monkeypatch.setattr(huggingface_hub, name, unreachable)
    for name in ("_load", "_encode"):
        monkeypatch.setattr(network, name, getattr(network, name).__wrapped__)
    checkpoint._download.cache_clear()
    yield tried
    checkpoint._download.cache_clear()


def test_without_a_network_clutter_is_refused_with_the_remedy_and_few_tries(downloads):
    for _ in range(4):
        with pytest.raises(UserError, match=r"cannot download .* set SSL_NET_SAM"):
            find_object(np.asarray(on(clutter())))
    assert 1 <= len(downloads) <= 2


@pytest.mark.parametrize(
    ("variable", "load"),
    [
        ("SSL_NET_SAM", lambda: find_object(np.asarray(on(clutter())))),
        ("SSL_NET_DINO", lambda: network.saliency_evidence(on(clutter()).convert("RGB"))),
    ],
)
def test_a_named_folder_must_hold_the_published_weights(monkeypatch, downloads, variable, load):
    monkeypatch.setenv(variable, ".")
    with pytest.raises(UserError, match=f"{variable} must name a folder"):
        load()
    Path("model.safetensors").write_bytes(b"cut off")
    with pytest.raises(UserError, match="is damaged, or is not"):
        load()
    assert downloads == []
