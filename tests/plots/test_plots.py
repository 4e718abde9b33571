import numpy as np
import tensorflow as tf

from lib.projection import soft_silhouettes
from ssl_net.files.tables import Table
from ssl_net.geometry.silhouettes import iou, project_silhouettes
from ssl_net.models.paper.pose_layer import transform
from ssl_net.plots.cloud_pictures import COMMON_ROTATION, brightness, cloud_picture
from ssl_net.plots.results import Example, draw_results
from ssl_net.plots.web_report import report_page

ATTACK = "</script><img src=x>$\\bad{"


def test_a_nearer_ball_hides_a_farther_one_and_up_is_up():
    towards, up = -0.3 * COMMON_ROTATION[2], -0.3 * COMMON_ROTATION[1]
    for order in ([0, 1, 2], [2, 1, 0]):
        picture = cloud_picture(
            np.array([towards, -towards, up])[order], COMMON_ROTATION, np.eye(3)[order]
        )
        assert picture[200, 200, :3].argmax() == 0
        rows, columns = np.nonzero(picture[..., 2] > picture[..., 0])
        assert rows.max() < 100
        assert abs(columns.mean() - 199.5) < 1


def test_what_lies_under_a_roof_is_darker():
    roof = np.mgrid[-0.3:0.3:40j, 0:0:1j, -0.3:0.3:40j].reshape(3, -1).T
    light = brightness(np.concatenate([roof, [[0, -0.1, 0]]]))
    assert light[-1] < 0.75 < 0.9 < light[:-1].mean()


def test_names_stay_text_in_the_report_and_the_picture():
    cloud, picture = np.zeros((5, 3)), np.zeros((128, 128, 4), np.uint8)
    example = Example(ATTACK, ATTACK, 0, 1.0, picture, cloud, cloud, COMMON_ROTATION)
    page = report_page([Table(ATTACK, [[ATTACK], [ATTACK]], [ATTACK])], [(ATTACK, [example] * 3)])
    assert "<img src=x" not in page
    assert "003cimg src=x" not in page, "Plotly would draw the tag"
    assert "<script src" not in page
    draw_results([example], ATTACK).savefig("drawn.png")


def test_the_soft_silhouette_lies_on_the_projected_one(store):
    views = store.first_views[store.models_in("test")]
    scenes = (store.clouds(store.models_of(views)), *store.poses(views))
    soft, hard = (
        soft_silhouettes(transform(*map(tf.constant, scenes))),
        project_silhouettes(*scenes),
    )
    overlap = iou(soft, hard).mean()
    assert overlap > 0.7
    for axis in (1, 2):
        assert all(iou(np.roll(soft, step, axis), hard).mean() < overlap for step in (-2, 2))
