"""Generates looser shapes than the 13 categories' own, so a model must look instead of recall."""

import itertools

import numpy as np

from ssl_net.data.sources.procedural.assembly import (
    METAL,
    ROUND,
    SQUARE,
    Assembly,
    Colour,
    around,
    circle,
)


def _profile(a: Assembly, radius: float) -> list[tuple[float, float]]:
    """Returns a random outline for `Assembly.lathe`: a bulb, or a few steps and slopes."""
    if a.chance(0.35):
        angles = np.linspace(a.between(0, 1.5), a.between(2, np.pi), 9)
        along = (np.cos(angles[0]) - np.cos(angles)) / (np.cos(angles[0]) - np.cos(angles[-1]))
        return list(zip(along, radius * np.sin(angles) + 1e-3, strict=True))
    levels = sorted([0, 1, *(a.between(0, 1) for _ in range(a.count(0, 3)))])
    return [(level, radius * a.between(0.3, 1)) for level in levels]


def _stack(a: Assembly, parts: int, sides: int) -> float:
    """Adds bodies and stems on one upright axis, and returns their total height."""
    level = 0.0
    for part in range(parts):
        is_stem = part % 2 and a.chance(0.75)
        radius = a.between(0.008, 0.04) if is_stem else a.between(0.08, 0.35)
        tall = a.between(0.1, 0.9) if is_stem else radius * np.exp(a.between(-2, 1.2))
        a.lathe((0, level, 0), (0, level + tall, 0), _profile(a, radius), a.paint(), sides)
        level += tall
    return level


def turned(a: Assembly) -> None:
    """Builds a vase, a bottle, a bowl or a cup."""
    height = _stack(a, a.count(1, 2), ROUND)
    if a.chance(0.3):
        angles = np.linspace(-np.pi / 2, np.pi / 2, 6)
        bow = np.column_stack([0 * angles, 0.5 + 0.3 * np.sin(angles), 0.4 * np.cos(angles)])
        bow, colour = height * bow + (0, 0, 0.1), a.paint()
        for start, end in itertools.pairwise(bow):
            a.rod(start, end, 0.04 * height, colour)


def light_fitting(a: Assembly) -> None:
    """Builds a standing, hanging or wall lamp, or a chandelier."""
    kind = a.choose("stack", "stack", "stack", "arms", "bracket")
    sides, shade = (ROUND if a.chance(0.7) else SQUARE), a.paint()
    if kind == "stack":
        _stack(a, a.count(1, 4), sides)
        return
    radius, reach, rise = a.between(0.04, 0.14), a.between(0.15, 0.45), a.between(-0.15, 0.25)
    profile, tall = _profile(a, radius), radius * a.between(1, 3) * (1 if a.chance(0.6) else -1)
    if kind == "arms":
        height = _stack(a, 3, sides)
        hub, ends = np.array([0, height * a.between(0.1, 1), 0]), reach * circle(a.count(2, 8))
    else:
        a.lathe((-0.02, 0, 0), (0, 0, 0), [(0, 0.08), (1, 0.07)], METAL, sides)
        hub, ends = np.zeros(3), np.array([(0.6 * reach, 0)])
    for x, z in ends:
        end = hub + np.array([x, rise, z])
        a.rod(hub, end, 0.01, METAL)
        a.lathe(end, end + np.array([0, tall, 0]), profile, shade, sides)


def shelving(a: Assembly) -> None:
    """Builds a carcass of boards, open or behind doors."""
    depth, width, top = a.between(0.13, 0.32), a.between(0.2, 0.9), a.between(0.4, 2.1)
    width, board, body = max(width, 0.9 * depth), a.between(0.008, 0.025), a.wood()
    floor = a.between(0.03, 0.2) if a.chance(0.4) else 0.0
    has_doors = a.chance(0.45)
    for level in np.linspace(floor, top, a.count(2, 2 + round(2.5 * top))):
        a.box(around(depth), around(board, level), around(width), body)
    for z in np.linspace(-width, width, a.count(2, 2 + int(3.5 * width))):
        if has_doors or width > 0.5 or top < 1:
            a.box(around(depth), (0, top), around(board, z), body)
        else:
            for x in (-depth, depth):
                a.box(around(2 * board, x), (0, top), around(2 * board, z), body)
    if has_doors or a.chance(0.5):
        a.box(around(board, -depth), (floor, top), around(width), body)
    if has_doors:
        front, level = (a.wood() if a.chance(0.5) else body), top * a.between(0.5, 0.9)
        with a.on_both_sides():
            a.box((depth, depth + 0.02), (floor, top), (0.006, width), front)
            a.box((depth + 0.02, depth + 0.05), around(0.06, level), (0.04, 0.06), METAL)
    if a.chance(0.3):
        a.box(around(depth + 0.03), (top, top + 0.04), around(width + 0.03), a.paint())


def _supports(a: Assembly, depth: float, width: float, height: float, colour: Colour) -> None:
    """Adds supports for a top or a seat: trestles, loops, posts on feet, blocks or corner legs."""
    kind, bar = a.choose("cross", "loop", "post", "block", "legs", "legs"), a.between(0.012, 0.04)
    front, back = np.array([depth, 0, width]), np.array([-depth, 0, width])
    up, middle = np.array([0, height, 0]), (front + back) / 2
    bars = {
        "cross": [(front, back + up), (back, front + up)],
        "loop": [(front, back), (front, front + up), (back, back + up)],
        "post": [(front, back), (middle, middle + up)],
        "legs": [(front, front + up), (back, back + up)],
        "block": [],
    }[kind]
    with a.on_both_sides():
        for start, end in bars:
            a.rod(start, end, bar, colour, SQUARE)
        if kind == "block":
            a.box(around(depth), (0, height), (width * a.between(0.4, 0.95), width), colour)
    if a.chance(0.4):
        a.box(around(depth), (height - a.between(0.04, 0.14), height), around(width), colour)
    if a.chance(0.3):
        a.box(around(bar), around(bar, height * a.between(0.1, 0.6)), around(width), colour)


def desk(a: Assembly) -> None:
    depth, height = a.between(0.22, 0.5), a.between(0.3, 0.95)
    width, top = depth * (1 if a.chance(0.2) else a.between(1, 2.8)), a.wood()
    a.box(around(depth), (height, height + a.between(0.015, 0.07)), around(width), top)
    inset = a.between(0.02, 0.12)
    _supports(a, depth - inset, width - inset, height, top if a.chance(0.6) else a.paint())
    if a.chance(0.2):
        a.box(around(0.01, inset - depth), (height * a.between(0, 0.6), height), around(width), top)


def upholstered(a: Assembly, width: float) -> None:
    """Builds a padded seat that reaches `width` to either side."""
    depth, floor, seat = a.between(0.24, 0.48), a.between(0.03, 0.35), a.between(0.38, 0.5)
    cloth, pad, top = a.paint(), a.between(0.04, 0.25), seat + a.between(0.15, 0.6)
    _supports(a, depth - 0.04, width - 0.04, floor, a.wood())
    a.box(around(depth), (floor, seat), around(width), cloth)
    a.box((-depth, pad - depth), (floor, top), around(width), cloth, -a.between(0, 0.15))
    if a.chance(0.75):
        arm, level = a.between(0.02, 0.12), min(top, seat + a.between(0.1, 0.3))
        with a.on_both_sides():
            a.box((-depth, depth * a.between(0.6, 1)), (floor, level), around(arm, width), cloth)
    if width > 0.6 and a.chance(0.25):
        wing = (width - 2 * depth, width)
        a.box((depth, depth + a.between(0.4, 1.3)), (floor, seat), wing, cloth)


def armchair(a: Assembly) -> None:
    upholstered(a, a.between(0.22, 0.42))


def sofa(a: Assembly) -> None:
    upholstered(a, a.between(0.55, 1.4))


def bed(a: Assembly) -> None:
    width, floor, top = a.between(0.45, 0.95), a.between(0.05, 0.3), a.between(0.4, 0.6)
    frame = a.wood()
    _supports(a, 0.96, width - 0.04, floor, frame)
    a.box(around(1), (floor, top), around(width), a.paint())
    a.box((-1.06, -1), (0, top + a.between(0.1, 0.7)), around(width), frame)
    if a.chance(0.4):
        a.box((1, 1.05), (0, top + a.between(-0.05, 0.3)), around(width), frame)
    with a.on_both_sides():
        a.box((-0.98, -0.6), (top, top + a.between(0.03, 0.2)), (0.02, 0.9 * width), a.paint())


def blocks(a: Assembly) -> None:
    """Builds a shape from boxes and rods, each growing out of an earlier one."""
    centres = [np.zeros(3)]
    with a.on_both_sides():
        for _ in range(a.count(2, 6)):
            start = centres[a.count(0, len(centres) - 1)]
            halves = np.exp([a.between(-3.2, -0.8) for _ in range(3)])
            step = halves * [a.count(-1, 1) for _ in range(3)]
            if step.any() and a.chance(0.4):
                a.lathe(start, start + 2 * step, _profile(a, a.between(0.03, 0.2)), a.paint())
            else:
                x, y, z = map(around, halves, start + step)
                a.box(x, y, z, a.paint())
            centres.append(start + 1.8 * step)
