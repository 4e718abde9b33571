"""Lets a test have the segmentation model, or makes it do without."""

import pytest

from ssl_net.segmentation import checkpoint, network


def require_sam():
    try:
        for model in (checkpoint.SAM, checkpoint.DINO):
            checkpoint.checkpoint_path(model)
    except checkpoint.ModelUnavailable as error:
        pytest.skip(str(error))


def forbid_sam(monkeypatch):
    def refuse(_):
        raise checkpoint.ModelUnavailable("there is no segmentation model")

    monkeypatch.setattr(network, "_encode", refuse)
