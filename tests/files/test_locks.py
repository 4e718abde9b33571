"""Locks, on file systems that have them and on those that do not."""

import errno
import fcntl
import gzip
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import SUPPORT

from ssl_net.errors import UserError
from ssl_net.files import locks
from ssl_net.ops.compiler import find_compiler


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def without_locks(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "_LEASE_SECONDS", 1.0)


def claim():
    with locks.exclusively(Path("run"), "training"):
        pass


def test_without_locks_a_second_claim_is_still_refused(without_locks):
    with locks.exclusively(Path("run"), "training"), ThreadPoolExecutor() as pool:
        refused = pool.submit(claim)
        with pytest.raises(UserError, match="another process is training"):
            refused.result()
    claim()
    assert not os.listdir("run")


def test_without_locks_a_claim_that_is_no_longer_renewed_expires(without_locks):
    with locks.exclusively(Path("run"), "training") as lease:
        left_behind = lease.read_bytes()
    lease.write_bytes(left_behind)
    claim()


def test_without_locks_the_holder_can_remove_its_folder(without_locks):
    with locks.exclusively(Path("run"), "preparing") as lease:
        lease.unlink()
        Path("run").rmdir()
    assert not Path("run").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="replaces flock through LD_PRELOAD")
def test_without_locks_a_data_set_opens():
    Path("x.h5").write_bytes(gzip.decompress((SUPPORT / "stores/first-release.h5.gz").read_bytes()))
    Path("flock.cc").write_text(
        '#include <errno.h>\nextern "C" int flock(int, int) { errno = ENOLCK; return -1; }'
    )
    subprocess.run([*find_compiler(), "-shared", "-fPIC", "flock.cc", "-oflock.so"], check=True)
    code = (
        "import pathlib; from ssl_net.data.store import Store; "
        "print(Store(pathlib.Path('x.h5')).fingerprint)"
    )
    environment = {**os.environ, "LD_PRELOAD": os.path.abspath("flock.so")}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed == "1fbbb7c7f2f51c3f\n"
