import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from ssl_net.geometry import camera, frames
from ssl_net.geometry.silhouettes import iou


def test_the_cameras_test_vector():
    rotation = camera.rotations_at(np.radians(53.4148856456), np.radians(25.1270260505))
    translation = camera.translations_at(0.850870070084)
    pixel = camera.project(np.array([[0.1, 0.2, 0.3]]), rotation, translation)
    assert_allclose(pixel, [[55.46093, 61.42155]], atol=1e-5)


def test_random_cameras_are_rotations_in_3d_r2n2s_ranges():
    rotations, translations = camera.random_cameras(500, np.random.default_rng(0))
    azimuth, elevation = camera.angles_of(rotations)
    assert_allclose(camera.rotations_at(azimuth, elevation), rotations, atol=1e-12)
    assert_allclose(np.linalg.det(rotations), 1)
    assert_allclose(np.degrees([elevation.min(), elevation.max()]), [25, 30], atol=0.1)
    assert_allclose(np.percentile(translations[:, 2] / 1.75, [0, 100]), [0.65, 0.95], atol=0.01)
    assert np.ptp(azimuth) > 6


def test_the_angle_between_rotations_matches_scipy():
    first, second = Rotation.random(50, 0), Rotation.random(50, 1)
    angles = camera.degrees_between(first.as_matrix(), second.as_matrix())
    assert_allclose(angles, np.degrees((first * second.inv()).magnitude()), atol=1e-6)


def test_both_normalisations_use_the_box_and_not_the_mean():
    points = np.array([[1.0, 1, 1], [1, 1, 1], [4, 5, 1]])
    assert_allclose(frames.to_unit_diagonal(points)[2], [0.3, 0.4, 0])
    assert_allclose(frames.to_unit_side(points)[2], [0.375, 0.5, 0])
    assert_allclose(frames.to_unit_side(points[:2]), 0)


def test_axes_are_the_24_turns_and_bring_up_to_y_and_front_to_x():
    assert len({axes.rotation.astype(int).tobytes() for axes in frames.ALL_AXES}) == 24
    for axes in frames.ALL_AXES:
        named = np.array([frames.DIRECTIONS[axes.front], frames.DIRECTIONS[axes.up]], float)
        assert_allclose(axes.to_project(named), np.eye(2, 3))
        assert_allclose(np.linalg.det(axes.rotation), 1)


def test_iou():
    first, second = np.reshape([[0.9, 0.6, 0.4, 0], [0, 1, 1, 0]], (2, 1, 2, 2, 1))
    assert_allclose(iou(first, second), [1 / 3])
