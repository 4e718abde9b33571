import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy import spatial
from scipy.spatial.transform import Rotation

from ssl_net.errors import UserError
from ssl_net.geometry.crossings import crossing_faces
from ssl_net.geometry.meshing import surface_of
from ssl_net.geometry.normals import normals_of

FEET = np.array([[x, -0.35, z] for x in (-0.2, 0.2) for z in (-0.2, 0.2)])


def chair(rng):
    """A seat and a back of one sheet of points each, on legs of one sparse line each."""
    seat, back = rng.uniform(-0.2, 0.2, (2, 1000, 3))
    legs = FEET[:, None] * np.linspace([1, 1, 1], [1, 0, 1], 12)
    parts = [seat * [1, 0, 1], back * [0, 1, 1] + [-0.2, 0.2, 0], *legs]
    return np.concatenate(parts) + rng.normal(0, 0.002, (2048, 3))


def ball(rng, count=2048):
    points = rng.normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def solid(cloud):
    """The cloud's mesh, checked as a slicer would after rounding it and merging equal vertices."""
    vertices, faces = surface_of(cloud)
    mesh = trimesh.Trimesh(vertices.astype(np.float32), faces)
    assert len(mesh.vertices) == len(vertices)
    assert mesh.is_watertight and mesh.is_winding_consistent and mesh.volume > 0
    assert mesh.body_count == 1
    assert mesh.area_faces.min() > 0
    assert not len(crossing_faces(vertices, faces, 1.5 * np.median(mesh.edges_unique_length)))
    return mesh


@pytest.mark.parametrize("seed", range(3))
def test_a_chair_keeps_its_legs_and_the_space_between_them(seed):
    rng = np.random.default_rng(seed)
    turn, scale = Rotation.random(random_state=seed), 10.0 ** (2 * seed - 2)
    cloud, stray = chair(rng), [[0, -0.3, 0]]
    mesh = solid(scale * (turn.apply(np.concatenate([cloud, stray])) + seed))
    vertices = turn.inv().apply(mesh.vertices / scale - seed)
    assert spatial.KDTree(vertices).query(cloud)[0].max() < 0.03
    assert spatial.KDTree(cloud).query(vertices)[0].max() < 0.045


@pytest.mark.parametrize("gap", [0, 0.16])
def test_a_hollow_cloud_is_filled_even_if_its_wall_has_a_gap(gap):
    cloud = ball(np.random.default_rng(0))
    cloud = cloud[np.linalg.norm(cloud - [1, 0, 0], axis=1) > gap]
    assert solid(cloud).volume == pytest.approx(4 * np.pi / 3, rel=0.1)


def test_a_cup_is_left_open():
    cloud = ball(np.random.default_rng(0), 4096)
    assert solid(cloud[cloud[:, 1] < 0.3]).volume < 1


def test_faces_cross_where_two_spheres_overlap():
    sphere = trimesh.creation.icosphere(3)
    for shift, expected in [(1.51, True), (2.01, False)]:
        both = sphere + sphere.copy().apply_translation([shift, 0.01, 0])
        found = both.vertices[crossing_faces(both.vertices, both.faces, 0.3)]
        assert bool(len(found)) == expected
        assert (abs(found[..., 0] - shift / 2) < 0.2).all()


ODD_CLOUDS = {
    "noise": lambda rng: rng.normal(size=(2048, 3)),
    "sparse": lambda rng: rng.random((60, 3)),
    "flat": lambda rng: rng.random((500, 3)) * [1, 0, 1],
    "line": lambda rng: rng.random((500, 1)) * [1, 1, 1],
    "two points": lambda rng: np.repeat(rng.random((2, 3)), 50, axis=0),
    "lattice": lambda rng: np.indices((9, 9, 9)).reshape(3, -1).T,
    "apart": lambda rng: np.concatenate([ball(rng, 500), ball(rng, 500) + 9]),
}


@pytest.mark.parametrize("kind", ODD_CLOUDS)
def test_any_cloud_gives_one_closed_piece_of_about_its_size(kind):
    cloud = ODD_CLOUDS[kind](np.random.default_rng(0))
    sides = np.ptp(cloud, axis=0)
    assert_allclose(solid(cloud).extents, sides, atol=0.2 * np.linalg.norm(sides))


@pytest.mark.parametrize("cloud", [np.ones((9, 3)), np.full((9, 3), np.nan)])
def test_a_cloud_with_no_extent_is_refused(cloud):
    with pytest.raises(UserError, match="no surface"):
        surface_of(cloud)


@pytest.mark.parametrize(
    "shape",
    [
        trimesh.creation.icosphere(),
        trimesh.creation.torus(1, 0.35),
        trimesh.creation.box([1, 0.15, 0.6]),
    ],
)
def test_normals_point_out_of_the_surface(shape):
    cloud, faces = trimesh.sample.sample_surface(shape, 2048, seed=0)
    normals = normals_of(cloud + 5)
    assert_allclose(np.linalg.norm(normals, axis=1), 1, atol=1e-5)
    cosines = (normals * shape.face_normals[faces]).sum(axis=1)
    assert np.mean(cosines > 0) > 0.98
    assert np.median(cosines) > 0.98
