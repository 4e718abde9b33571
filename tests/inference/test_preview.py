import numpy as np
import pytest
from numpy.testing import assert_allclose

from ssl_net.geometry import camera
from ssl_net.inference.preview import views_across


@pytest.mark.parametrize("seed", range(5))
def test_the_other_views_show_depth_and_have_the_camera_where_their_captions_say(seed):
    (rotation,), _, _ = camera.photo_cameras(1, np.random.default_rng(seed))
    side, above = views_across(rotation)
    assert_allclose([side[2] @ rotation[2], side[2, 1]], 0, atol=1e-9)
    assert_allclose(above[2], [0, -1, 0], atol=1e-9)
    position = -rotation[2]
    assert (side @ position)[0] < -0.4
    assert (above @ position)[1] > 0.4
