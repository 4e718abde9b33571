"""The compiler's flags for the systems that the tests do not run on."""

import platform
from pathlib import Path

import pytest
import tensorflow as tf

from ssl_net.errors import UserError
from ssl_net.ops import compiler


def test_macos_gets_only_flags_that_its_tools_know(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    monkeypatch.setattr(tf.sysconfig, "get_lib", lambda: "wheel")
    Path("wheel").mkdir()
    Path("wheel/libtensorflow_cc.2.dylib").touch()
    flags = compiler.link_flags()
    assert "wheel/libtensorflow_cc.2.dylib" in flags
    assert not any(flag.startswith("-l:") for flag in flags)
    assert "-mcpu=native" in compiler.flags_for(Path("kernels/cpu/any.cc"))


def test_windows_is_pointed_to_wsl(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(UserError, match="WSL2"):
        compiler.find_compiler()
