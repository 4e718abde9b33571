"""`prepare` takes good meshes whatever their files are called."""

import os
import sys
from pathlib import Path

import pytest
import trimesh
from support import prepared


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_names_that_are_very_long_or_not_utf8_lose_no_mesh():
    folder = Path("meshes", os.fsdecode(b"si\xe8ge"))
    folder.mkdir(parents=True)
    for form in ("obj", "ply", "glb", "stl", "off"):
        content = trimesh.creation.box().export(file_type=form)
        content = content.encode() if isinstance(content, str) else content
        for stem in (os.fsdecode(b"caf\xe9-") + form, form.ljust(251, "x")):
            (folder / f"{stem}.{form}").write_bytes(content)
    with prepared("--meshes=meshes", "--views=1") as store:
        assert not store.problems()
        assert len(store.ids) == 10
        assert "caf\\xe9-ply" in store.ids
        assert set(store.categories) == {"si\\xe8ge"}
