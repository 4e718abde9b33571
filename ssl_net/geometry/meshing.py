"""Wraps a cloud in one closed surface.

The solid is the cloud's morphological closing: what a ball that rolls over the points cannot
reach. Unlike Poisson reconstruction, this needs no normals, which a leg that is one line of points
does not have. SciPy gives the distance fields, and scikit-image's marching cubes the surface.
Lengths are shares of the cloud's diagonal.
"""

import itertools

import numpy as np
import trimesh
from scipy import ndimage, sparse, spatial
from scipy.sparse import csgraph
from skimage.measure import marching_cubes

from ssl_net.errors import UserError
from ssl_net.geometry.crossings import crossing_faces
from ssl_net.geometry.frames import bounding_box
from ssl_net.geometry.normals import principal_axes

_VOXEL = 0.009
# The ball's radius, in usual gaps between points, and its limits. A smaller one falls through.
_BALL, _BALL_LIMITS = 3.2, (0.04, 0.1)
# The larger balls, as multiples of that, and how many times as wide as one a chamber must be.
_LARGER_BALLS, _ROOMY = np.array([1.25, 1.6]), 1.15
# A group of fewer points than this is noise if it lies so many usual gaps, and so far, from all
# others.
_LEAST_GROUP, _STRAY_GAPS, _STRAY = 3, 3.0, 0.045
_NEIGHBOURS = 10
# A neighbourhood is a line if its second variance is below this share of its largest.
_LINE = 0.5
# In voxels: the blur of the distance field, how far the surface lies outside the closing, and the
# least radius of a thin part. Below half a voxel's diagonal, such a part would break up.
_BLUR, _OFFSET, _THINNEST = 1.0, 1.3, 1.2
# The field keeps this far from zero, so that no face is a sliver and no neck is pinched.
_MARGIN = 0.3
_SMOOTHING_ROUNDS = 12
# Faces whose centres are more voxels apart than this are too small to cross.
_FACE_REACH = 1.2
# In voxels: how far the surface is drawn in again, and the radius that a thin part keeps.
_INSET, _KEPT_RADIUS = 1.3, 1.1


def surface_of(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the vertices (V, 3) and faces (F, 3) of a surface around a cloud (n, 3).

    It is a closed manifold in one piece, with no cavity, and its faces wind anticlockwise as seen
    from outside.
    """
    centre, sides = bounding_box(cloud.astype(float))
    if not 0 < (diagonal := np.linalg.norm(sides)) < np.inf:
        raise UserError("the cloud has no extent, or is not finite, so it has no surface")
    points = np.unique((cloud - centre) / diagonal, axis=0)
    tree = spatial.KDTree(points)
    gap = np.median(tree.query(points, [2])[0])
    near = tree.sparse_distance_matrix(
        tree, max(_STRAY_GAPS * gap, _STRAY), output_type="coo_matrix"
    )
    _, groups = csgraph.connected_components(near)
    sizes = np.bincount(groups)
    points = _joined(_denoised(points[sizes[groups] >= min(_LEAST_GROUP, sizes.max())]) / _VOXEL)

    ball = np.clip(_BALL * gap, *_BALL_LIMITS) / _VOXEL
    corner = points.min(axis=0) - ball - 2
    # Only the ball needed so wide a rim. One empty layer ensures that the surface is closed.
    rim = int(ball) - 1
    depths = _depths(points - corner, ball)[rim:-rim, rim:-rim, rim:-rim]
    field = _one_solid(np.pad(depths, 1, constant_values=-1))
    vertices, faces, _, _ = marching_cubes(field, 0, gradient_direction="ascent")
    vertices = corner + rim - 1 + _refined(vertices, faces, field)
    return centre + diagonal * _VOXEL * vertices, faces


def _denoised(points: np.ndarray) -> np.ndarray:
    """Moves points (n, 3) onto the plane of their neighbours, or towards their line."""
    _, centres, variances, axes = principal_axes(points, _NEIGHBOURS)
    kept = np.minimum(variances / (_LINE * variances[:, 2:] + 1e-18), 1) * [0, 1, 1]
    along = ((points - centres)[:, None] @ axes)[:, 0]
    return centres + (axes @ (kept * along)[..., None])[..., 0]


def _joined(points: np.ndarray) -> np.ndarray:
    """Adds points, half a voxel apart, along the minimum spanning tree of points (n, 3) in voxels.

    These bridge the gaps in a leg, and tie every part to the rest.
    """
    # The Delaunay edges hold that tree. Corners far around the points keep them from being flat.
    far = np.array(list(itertools.product((-10, 10), repeat=3))) / _VOXEL
    starts, others = spatial.Delaunay(np.concatenate([points, far])).vertex_neighbor_vertices
    ends = np.array([np.repeat(np.arange(len(starts) - 1), np.diff(starts)), others])
    first, second = ends[:, (ends < len(points)).all(axis=0)]
    lengths = np.linalg.norm(points[first] - points[second], axis=1)
    graph = sparse.csr_matrix((lengths, (first, second)), (len(points),) * 2)
    tree = csgraph.minimum_spanning_tree(graph).tocoo()
    counts = np.ceil(2 * tree.data).astype(int)
    edges = np.repeat(np.arange(len(counts)), counts)
    shares = ((np.cumsum(counts)[edges] - np.arange(len(edges))) / counts[edges])[:, None]
    added = shares * points[tree.row[edges]] + (1 - shares) * points[tree.col[edges]]
    return np.concatenate([added, points])


def _depths(points: np.ndarray, ball: float) -> np.ndarray:
    """Returns how deep each voxel (X, Y, Z) lies in the solid around points (n, 3), in voxels."""
    shape = np.ceil(points.max(axis=0) + ball + 3).astype(int)
    voxels = np.indices(shape, np.float32)
    owners = np.full(shape, -1)
    owners[tuple(np.rint(points).astype(int).T)] = np.arange(len(points))
    nearest = owners[tuple(_nearest_outside(owners < 0))]
    to_points = np.linalg.norm(points.T.astype(np.float32)[:, nearest] - voxels, axis=0)

    # A ball is as large as its centre's distance to the points, which gives fractions of a voxel.
    centres = _nearest_outside(_out_of_reach(to_points, ball))
    to_ball = np.linalg.norm(centres - voxels, axis=0) - to_points[tuple(centres)]
    closing = ndimage.gaussian_filter(np.maximum(to_ball, -to_points), _BLUR, output=np.float32)
    return np.maximum(closing + _OFFSET, _THINNEST - to_points)


def _out_of_reach(to_points: np.ndarray, ball: float) -> np.ndarray:
    """Returns where (X, Y, Z) the ball's centre cannot go, given the distances to the points.

    One gap in a wall would let it in to pit the whole wall, so a chamber that holds in a somewhat
    larger ball is shut.
    """
    blocked = to_points < ball
    enclosed = _filled(blocked)
    for larger in ball * _LARGER_BALLS:
        # The grid's rim is narrower than this ball, which must be free to roll around it.
        spaces, _ = ndimage.label(np.pad(to_points >= larger, 1, constant_values=True))
        chambers = (spaces[1:-1, 1:-1, 1:-1] > 1) & (to_points > _ROOMY * larger) & ~enclosed
        if chambers.any():
            near = ndimage.distance_transform_edt(~chambers) < _ROOMY * larger
            enclosed = _filled(enclosed | near)
    return enclosed


def _nearest_outside(region: np.ndarray) -> np.ndarray:
    """Returns the indices (3, X, Y, Z) of the nearest voxel that is not in a region (X, Y, Z)."""
    return ndimage.distance_transform_edt(region, return_distances=False, return_indices=True)


def _filled(region: np.ndarray) -> np.ndarray:
    """Returns a region (X, Y, Z) with its cavities. `binary_fill_holes` is many times slower."""
    spaces, _ = ndimage.label(~region)
    return spaces != spaces[0, 0, 0]


def _one_solid(depths: np.ndarray) -> np.ndarray:
    """Returns the field (X, Y, Z) with its largest part alone positive, and no cavity in that."""
    parts, _ = ndimage.label(depths > 0, np.ones((3, 3, 3)))
    solid = parts == np.bincount(parts[parts > 0]).argmax()
    while _join_diagonals(solid):
        pass
    solid = _filled(solid)
    return np.where(solid, np.maximum(depths, _MARGIN), np.minimum(depths, -_MARGIN))


def _join_diagonals(solid: np.ndarray) -> bool:
    """Fills the squares and cubes in which voxels touch only diagonally, and says if there was one.

    Marching cubes has to guess in those, and its guesses can give an edge four faces.
    """
    offsets = list(itertools.product((slice(-1), slice(1, None)), repeat=3))
    cube = [solid[offset] for offset in offsets]
    count = sum(corner.view(np.uint8) for corner in cube)
    squares = [(0, 3, 1, 2), (0, 5, 1, 4), (0, 6, 2, 4)]
    unclear: dict[tuple[int, ...], np.ndarray] = {
        (a, b, c, d): (cube[a] == cube[b]) & (cube[c] == cube[d]) & (cube[a] != cube[c])
        for a, b, c, d in squares
    }
    pairs = [cube[a].view(np.uint8) + cube[7 - a] for a in range(4)]
    unclear[tuple(range(8))] = np.any(
        [(count == 2) & (pair == 2) | (count == 6) & (pair == 0) for pair in pairs], axis=0
    )
    for corners, places in unclear.items():
        for corner in corners:
            cube[corner] |= places
    return any(places.any() for places in unclear.values())


def _refined(vertices: np.ndarray, faces: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Draws vertices (V, 3) in where the solid can spare the offset, and smooths them."""
    edges = sparse.csr_array((np.ones(faces.size), (faces.ravel(), faces[:, [1, 2, 0]].ravel())))
    mean = sparse.diags_array(1 / edges.sum(axis=1)) @ edges
    # The normals cancel where the surface bends sharply, so that it does not fold there.
    normals = trimesh.Trimesh(vertices, faces, process=False).vertex_normals
    normals = mean @ (mean @ (mean @ normals))
    depths = np.arange(0.75, 2 * (_INSET + _KEPT_RADIUS) + 0.5, 0.5)
    probes = vertices.T[:, None] - depths[:, None] * normals.T[:, None]
    is_inside = ndimage.map_coordinates(field, probes, order=1) > 0
    radii = (1 + is_inside.cumprod(axis=0).sum(axis=0)) / 4
    insets = np.clip(radii - _KEPT_RADIUS, 0, _INSET)
    moved = vertices - (mean @ (mean @ (mean @ (mean @ insets))))[:, None] * normals
    # Taubin's steps, in and out by turns, smooth a surface without shrinking it.
    for step in (0.5, -0.53) * _SMOOTHING_ROUNDS:
        moved += step * (mean @ moved - moved)

    # Marching cubes gave no crossing faces, so going back towards its vertices undoes any.
    suspects = faces
    while len(crossing := crossing_faces(moved, suspects, _FACE_REACH)):
        around = mean @ (mean @ np.isin(np.arange(len(moved)), crossing))
        if np.allclose(moved[around > 0], vertices[around > 0], atol=1e-3):
            break
        moved += (0.5 * np.sqrt(around))[:, None] * (vertices - moved)
        near, _ = spatial.KDTree(moved[around > 0]).query(moved, distance_upper_bound=3)
        suspects = faces[(near[faces] < np.inf).any(axis=1)]
    return moved
