import os
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from ssl_net.data.rendering.lighting import studio
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.errors import UserError
from ssl_net.files.meshes import MESH_SUFFIXES, read_mesh
from ssl_net.geometry import camera
from ssl_net.geometry.mesh import Mesh, area_vectors, sample_surface

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
# A square that fills the middle of `front_view`, from its bottom left, against the clock.
SQUARE = np.array([(0, -1, 1), (0, -1, -1), (0, 1, -1), (0, 1, 1)]) * 0.3
SQUARE_UVS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def area(mesh):
    return np.linalg.norm(area_vectors(mesh), axis=1).sum() / 2


def rows(array, prefix=""):
    return "".join(f"{prefix}{' '.join(map(str, row))}\n" for row in np.asarray(array).tolist())


def ply(vertices, faces, form="ascii", extra=""):
    header = (
        f"ply\nformat {form} 1.0\nelement vertex {len(vertices)}\n"
        + "".join(f"property double {axis}\n" for axis in "xyz")
        + f"element face {len(faces)}\nproperty list uchar int vertex_indices\n{extra}end_header\n"
    )
    if form == "ascii":
        return (header + rows(vertices) + "".join(rows([[len(f), *f]]) for f in faces)).encode()
    order = "<" if "little" in form else ">"
    lists = (bytes([len(face)]) + np.array(face, f"{order}i4").tobytes() for face in faces)
    return header.encode() + np.array(vertices, f"{order}f8").tobytes() + b"".join(lists)


def off(vertices, faces):
    lines = "".join(rows([[len(face), *face]]) for face in faces)
    return f"OFF{len(vertices)} {len(faces)} 0\n{rows(vertices)}{lines}".encode()


def obj(vertices, faces):
    return (rows(vertices, "v ") + "".join(rows([np.add(f, 1)], "f ") for f in faces)).encode()


def read(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_mesh(Path(name))


def front_view(mesh):
    pose = camera.rotations_at(np.array(0.0), np.array(0.0)), np.array([0, 0, 1.5])
    return Renderer(mesh).render(*pose, studio(np.random.default_rng(0)))


def colours_at(view, places):
    """Each channel as off or full, at (across, down) from the middle."""
    pixels = np.array([view[68 + down, 68 + across, :3] for across, down in places])
    return [tuple(255 * (pixel > pixel.max() / 2)) for pixel in pixels]


def test_every_sample_file_has_its_true_area(shared_data):
    # From the polygons' own areas. The concave one would have 3.22 as a fan.
    areas = {"3DSMaxExport": 1734.416, "Spider_binary": 56.9476, "Wuson": 9.0258, "cube_uv": 24}
    areas |= {"concave_polygon": 0.2454967, "spider": 33275.85, "platonic": 43.0602}
    files = (shared_data / "formats" / "meshes").rglob("*")
    meshes = {file: read_mesh(file) for file in files if file.suffix.lower() in MESH_SUFFIXES}
    assert len(meshes) == 17
    for file, mesh in meshes.items():
        expected = areas.get("platonic" if "platonic" in file.stem else file.stem, 6)
        assert area(mesh) == pytest.approx(expected, rel=1e-5), file
        assert bool(mesh.textures) == (file.name in ("spider.obj", "BoxTextured.glb")), file


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.obj", obj),
        ("x.OFF", off),
        ("x.ply", ply),
        ("x.ply", lambda *mesh: ply(*mesh, "binary_little_endian")),
        ("x.PLY", lambda *mesh: ply(*mesh, "binary_big_endian")),
    ],
)
def test_concave_polygons_of_mixed_sizes_keep_their_area_far_from_the_origin(name, write):
    rng = np.random.default_rng(0)
    vertices, faces, expected = [], [], 0
    for size in rng.integers(3, 30, 20):
        angle, radii = 2 * np.pi / size, rng.uniform(0.1, 1, size)
        star = radii * np.exp(1j * angle * np.arange(size))
        plane = np.linalg.qr(rng.normal(size=(3, 2)))[0].T
        faces.append(range(len(vertices), len(vertices) + size))
        vertices += list(np.column_stack([star.real, star.imag]) @ plane + 1e7)
        expected += np.sin(angle) * radii @ np.roll(radii, 1) / 2
    assert area(read(name, write(vertices, faces))) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("form", ["ply", "ply-text", "off", "stl", "stl_ascii", "glb"])
def test_a_file_that_is_cut_off_anywhere_is_refused(form):
    kind, options = ("ply", {"encoding": "ascii"}) if form == "ply-text" else (form, {})
    whole = trimesh.creation.icosphere(1).export(file_type=kind, **options)
    assert len(read(f"x.{form[:3]}", whole).faces) == 80
    for length in [*range(0, len(whole) - 30, 97), *range(len(whole) - 30, len(whole) - 10)]:
        with pytest.raises(UserError, match=f"x.{form[:3]}"):
            read(f"x.{form[:3]}", whole[:length])


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("x.obj", "", "no surface"),
        ("x.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no surface"),
        ("x.obj", TRIANGLE.replace("v 1", "v nan"), "finite corners"),
        ("x.obj", TRIANGLE.replace("v 1", "v 1,5"), "'1,5'"),
        ("x.obj", TRIANGLE + "f 1 2 3 40000000\n", "not among the vertices"),
        ("x.ply", ply(SQUARE, [(0, 1, 2, 40000000)]), "not among the vertices"),
        ("x.ply", ply(SQUARE, []), "no surface"),
        ("x.ply", ply(SQUARE, [(0, 1, 2)]).replace(b"vertex 4", b"vertex 4000000000"), "cut off"),
        ("x.ply", ply(SQUARE, [(0, 1, 2)] * 2).rstrip().rpartition(b" ")[0], "cut off"),
        ("x.off", "OFF\n4000000000 1 0\n0 0 0\n", "cut off"),
        ("x.STEP", "ISO-10303-21;", "is STEP.*export it as STL"),
        ("x.fbx", "", "is FBX.*export it as STL"),
        ("x.obj", TRIANGLE + "f 1 2 x\n", "cannot read"),
        ("x.obj", TRIANGLE + "f 0 1 2\n", "not among the vertices"),
        ("x.ply", ply(SQUARE, [(0, 1, 2)]) + b"3 0 2 3\n", "more numbers than its header"),
        ("x.igs", "", "is IGES.*export it as STL"),
    ],
)
def test_what_is_no_mesh_is_refused_with_its_cause(name, content, words):
    with pytest.raises(UserError, match=words):
        read(name, content)


def test_a_file_past_the_limit_is_refused_unread():
    Path("x.stl").touch()
    os.truncate("x.stl", 2**30 + 1)
    with pytest.raises(UserError, match="limit of 1 GiB"):
        read_mesh(Path("x.stl"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TRIANGLE + "v 9 9 9\n",
        TRIANGLE.replace("\n", "\r\n"),
        TRIANGLE.replace("f 1 2 3", "f 1 \\\n 2 3"),
        "# from C:\\models\\\n" + TRIANGLE,
        TRIANGLE + "v 9 9 9\nl 1 4\n",
        TRIANGLE.replace("\n", "\r"),
        TRIANGLE.replace("\n", " # a note\n\t"),
        TRIANGLE.replace("f 1 2 3", "f 1//1 2/1/1 3/1\nf 1 2"),
        "v 9 9 9 1\n" + TRIANGLE.replace("f 1 2 3", "f -3 -2 -1") + "v 8 8 8\n",
    ],
)
def test_an_obj_file_reads_as_programs_save_it(text):
    assert_array_equal(read("x.obj", text).vertices, [(0, 0, 0), (1, 0, 0), (0, 1, 0)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.obj", "v 0 0 0 0 0 1\nv 1 0 0 0 0 1\nv 0 1 0 0 0 1\nf 1 2 3\n"),
        ("x.off", "OFF\n# a note\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2 0 0 255\n"),
        ("x.off", "COFF\n3 1 0\n0 0 0 0 0 1 1\n1 0 0 0 0 1 1\n0 1 0 0 0 1 1\n3 0 1 2\n"),
    ],
)
def test_vertices_and_faces_give_their_colours(name, content):
    assert_allclose(read(name, content).colours, [(0, 0, 1)])


def text_stl(*triangles):
    facet = "facet normal 0 0 0\nouter loop\n{}endloop\nendfacet\n"
    solid = "solid a vertex\n{}endsolid\n"
    return "".join(solid.format(facet.format(rows(each, " vertex "))) for each in triangles)


HALVES = SQUARE[[(0, 1, 2), (2, 3, 0)],]
BINARY_STL = trimesh.Trimesh(SQUARE, [(0, 1, 2), (2, 3, 0)]).export(file_type="stl")
TEXT_PLY = ply(SQUARE, [(0, 1, 2, 3)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.stl", text_stl(*HALVES)),
        ("x.stl", text_stl(*HALVES).upper().replace("\n", "\r\n")),
        ("x.stl", b"solid" + BINARY_STL[5:] + b"\n"),
        ("x.ply", TEXT_PLY.replace(b"element vertex", b"Made by hand\nelement vertex")),
        ("x.ply", TEXT_PLY.replace(b"\n", b"\r\n").replace(b"indices", b"index")),
        ("x.ply", ply(SQUARE, [(0, 1, 3, 2)]).replace(b"face", b"tristrips")),
        ("x.ply", ply(SQUARE, [(0, 1, 2, -1, 2, 3, 0)]).replace(b"face", b"tristrips")),
        ("x.ply", ply(SQUARE, [(0, 1, 2), (2, 3, 0)]).replace(b"face", b"tristrips")),
        (os.fsdecode(b"caf\xe9.ply"), TEXT_PLY),
    ],
)
def test_small_liberties_give_the_same_square(name, content):
    mesh = read(name, content)
    assert len(mesh.faces) == 2
    assert area(mesh) == pytest.approx(0.36)


def test_text_keeps_more_digits_than_its_declared_type_holds():
    content = ply(SQUARE + 5734121, [(0, 1, 2, 3)]).replace(b"double", b"float")
    assert area(read("x.ply", content)) == pytest.approx(0.36)


@pytest.fixture
def quarters():
    """A picture with another colour in each quarter."""
    picture = Image.fromarray(np.uint8([[RED, GREEN], [BLUE, WHITE]])).resize((600, 600), 0)
    Path("Maps").mkdir()
    picture.save("Maps/My Wood.PNG")
    return picture


def square_obj(texture, uvs=SQUARE_UVS, material="Kd 0 0 0"):
    Path("My Chair.mtl").write_bytes(
        f"# \xe9\nnewmtl m\n{material}\nmap_Kd {texture}\n".encode("latin-1")
    )
    corners = rows(SQUARE, "v ") + rows(uvs, "vt ")
    return read("x.obj", f"mtllib my chair.mtl\n{corners}usemtl m\nf 1/1 2/2 3/3 4/4\n")


def square_glb(picture):
    scene = trimesh.Scene()
    materials = [{"baseColorFactor": BLUE}, {"baseColorTexture": picture}]
    for material, shift in zip(materials, (-0.1, 0), strict=True):
        visual = trimesh.visual.TextureVisuals(
            SQUARE_UVS, trimesh.visual.material.PBRMaterial(**material)
        )
        part = trimesh.Trimesh(SQUARE - 5, [(0, 1, 2), (0, 2, 3)], visual=visual)
        scene.add_geometry(
            part, transform=trimesh.transformations.translation_matrix((5 + shift, 5, 5))
        )
    return read("x.glb", scene.export(file_type="glb"))


def square_ply(picture):
    extra = "property list uchar float texcoord\ncomment TextureFile Maps/My Wood.PNG\n"
    text = ply(SQUARE, [(0, 1, 2, 3)], extra=extra).decode()
    return read("x.ply", text.rstrip() + " 8 0 0 1 0 1 1 0 1\n")


@pytest.mark.parametrize(
    "square", [lambda _: square_obj(".\\maps\\my wood.png"), square_glb, square_ply]
)
def test_a_texture_shows_across_a_face_the_right_way_up(quarters, square):
    places = [(-15, -15), (15, -15), (-15, 15), (15, 15)]
    assert colours_at(front_view(square(quarters)), places) == [RED, GREEN, BLUE, WHITE]


def test_a_texture_wraps_and_is_found_beside_a_path_from_another_computer(quarters):
    quarters.save("wood.png")
    view = front_view(square_obj("C:\\Users\\me\\wood.png", 2 * SQUARE_UVS - 1))
    assert colours_at(view, [(across, -22) for across in (-22, -8, 8, 22)]) == [RED, GREEN] * 2


@pytest.mark.parametrize("texture", ["absent.jpg", "My Chair.mtl"])
def test_glass_is_opaque_and_without_its_texture_has_its_colour(texture):
    view = front_view(square_obj(texture, material="Kd 0 1 0\nd 0.1"))
    assert colours_at(view, [(0, 0)]) == [GREEN]
    assert view[68, 68, 3] == 255


def test_a_16_bit_grey_texture_is_not_turned_white():
    Image.fromarray(np.full((4, 4), 0x4000, np.uint16)).save("grey.png")
    assert_array_equal(square_obj("grey.png").textures.pictures[0], 0x40)


def test_surface_points_are_spread_by_area():
    vertices = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (3, 0, 1), (0, 1, 1)], float)
    mesh = Mesh(vertices, np.arange(6).reshape(2, 3), np.ones((2, 3)))
    points = sample_surface(mesh, 40_000, np.random.default_rng(0))
    x, y, z = points.T
    assert points.dtype == np.float32
    assert min(x.min(), y.min()) >= 0
    assert (x / (1 + 2 * z) + y).max() <= 1 + 1e-6
    assert_allclose(points.mean(axis=0), [(1 / 3 + 3) / 4, 1 / 3, 0.75], atol=0.01)
