"""Builds benches, cabinets, chairs, couches and tables.

Sizes are in metres, and widths are measured from the middle.
"""

import numpy as np

from ssl_net.data.sources.procedural.assembly import (
    DARK,
    METAL,
    ROUND,
    SQUARE,
    Assembly,
    Colour,
    around,
    circle,
)


def _four_legs(a: Assembly, depth: float, width: float, height: float, colour: Colour) -> None:
    radius, splay = a.between(0.014, 0.035), a.between(1, 1.2) if a.chance(0.4) else 1
    sides = ROUND if a.chance(0.5) else SQUARE
    profile = [(0.0, radius * a.between(0.6, 1)), (1.0, radius)]
    x, z = depth - radius, width - radius
    with a.on_both_sides():
        for end in (-x, x):
            a.lathe((end * splay, 0, z * splay), (end, height, z), profile, colour, sides)
        if splay == 1 and a.chance(0.4):
            level = height * a.between(0.2, 0.5)
            a.rod((-x, level, z), (x, level, z), 0.6 * radius, colour, sides)


def _pedestal(a: Assembly, reach: float, height: float, colour: Colour) -> None:
    a.rod((0, 0.04, 0), (0, height, 0), a.between(0.02, 0.05), colour)
    if a.chance(0.5):
        a.lathe((0, 0, 0), (0, 0.06, 0), [(0, reach), (0.4, reach), (1, 0.05)], colour)
    else:
        for x, z in 1.2 * reach * circle(a.count(4, 5)):
            a.rod((0, 0.1, 0), (x, 0.02, z), 0.02, colour, SQUARE)


def _side_panels(a: Assembly, depth: float, width: float, height: float, colour: Colour) -> None:
    with a.on_both_sides():
        a.box(around(depth), (0, height), (width - a.between(0.03, 0.08), width), colour)


def _backrest(a: Assembly, x: float, width: float, seat: float, top: float, colour: Colour) -> None:
    lean = -a.between(0, 0.25) * (top - seat)
    style = a.choose("solid", "spindles", "slats")
    if style == "solid":
        a.box((x, x + a.between(0.03, 0.08)), (seat, top), around(width), colour, lean)
        return
    posts = a.count(4, 6) * round(1 + width) if style == "spindles" else 2
    for z in np.linspace(0.02 - width, width - 0.02, posts):
        a.rod((x + 0.02, seat, z), (x + 0.02 + lean, top, z), 0.016, colour, SQUARE)
    for share in np.linspace(1, 0.4, a.count(2, 4) if style == "slats" else 1):
        level = seat + share * (top - seat)
        a.box(around(0.014, x + 0.02 + share * lean), (level - 0.06, level), around(width), colour)


def _armrests(a: Assembly, depth: float, width: float, seat: float, colour: Colour) -> None:
    level = seat + a.between(0.16, 0.25)
    with a.on_both_sides():
        a.box((-depth - 0.02, 0.9 * depth), around(0.014, level), around(0.028, width), colour)
        a.rod((0.7 * depth, seat, width), (0.7 * depth, level, width), 0.018, colour, SQUARE)


def chair(a: Assembly) -> None:
    depth, width, seat = a.between(0.19, 0.27), a.between(0.19, 0.3), a.between(0.36, 0.6)
    frame = a.wood()
    cover = a.paint() if a.chance(0.6) else frame
    a.box(around(depth), (seat - a.between(0.03, 0.1), seat), around(width), cover)
    if a.chance(0.25):
        _pedestal(a, width, seat - 0.03, METAL)
    else:
        _four_legs(a, depth, width, seat - 0.03, frame)
    _backrest(a, -depth, width, seat, seat + a.between(0.3, 0.65), cover)
    if a.chance(0.4):
        _armrests(a, depth, width, seat, frame)


def bench(a: Assembly) -> None:
    depth, width, seat = a.between(0.17, 0.28), a.between(0.55, 1.0), a.between(0.36, 0.48)
    wood, frame = a.wood(), DARK if a.chance(0.4) else a.wood()
    planks = a.count(1, 4)
    for x in (np.arange(planks) + 0.5) / planks * 2 * depth - depth:
        a.box(around(0.9 * depth / planks, x), (seat - 0.04, seat), around(width), wood)
    support = _four_legs if a.chance(0.6) else _side_panels
    support(a, depth, width * a.between(0.8, 1), seat - 0.04, frame)
    if a.chance(0.65):
        _backrest(a, -depth, width, seat, seat + a.between(0.3, 0.5), wood)
        if a.chance(0.5):
            _armrests(a, depth, width, seat, frame)


def couch(a: Assembly) -> None:
    seats, depth = a.count(2, 4), a.between(0.38, 0.5)
    width, floor, seat = seats * a.between(0.27, 0.36), a.between(0.02, 0.16), a.between(0.4, 0.48)
    top, back = seat + a.between(0.25, 0.5), a.between(0.14, 0.25) - depth
    cloth = a.paint()
    cushions = a.paint() if a.chance(0.3) else cloth
    _four_legs(a, depth - 0.04, width, floor, DARK)
    a.box((back, depth), (floor, seat - 0.12), around(width), cloth)
    a.box((-depth, back), (floor, top), around(width), cloth)
    for z in (np.arange(seats) + 0.5) / seats * 2 * width - width:
        span = around(0.96 * width / seats, z)
        a.box((back, depth + 0.02), (seat - 0.12, seat), span, cushions)
        a.box((back + 0.04, back + 0.16), (seat, top + 0.03), span, cushions, lean=-0.08)
    if a.chance(0.25):
        lounge = (width - 2 * width / seats, width)
        a.box((depth, depth + a.between(0.4, 0.8)), (floor, seat), lounge, cushions)
    if a.chance(0.85):
        arm, level = a.between(0.05, 0.12), seat + a.between(0.1, 0.22)
        with a.on_both_sides():
            a.box(around(depth), (floor, level), around(arm, width + arm), cloth)
            if a.chance(0.4):
                a.rod((-depth, level, width + arm), (depth, level, width + arm), 1.2 * arm, cloth)


def table(a: Assembly) -> None:
    depth, height, board = a.between(0.28, 0.5), a.between(0.38, 0.8), a.between(0.02, 0.07)
    top = a.wood() if a.chance(0.7) else a.paint()
    frame = top if a.chance(0.6) else METAL
    if a.chance(0.3):
        a.rod((0, height, 0), (0, height + board, 0), depth, top, sides=28)
        if a.chance(0.6):
            _pedestal(a, 0.55 * depth, height, frame)
        else:
            _four_legs(a, 0.65 * depth, 0.65 * depth, height, frame)
        return
    width, inset = depth * a.between(1, 2.3), a.between(0, 0.08)
    a.box(around(depth), (height, height + board), around(width), top)
    depth, width = depth - inset, width - inset
    (_four_legs if a.chance(0.7) else _side_panels)(a, depth, width, height, frame)
    extra = a.choose("none", "none", "shelf", "drawers")
    if extra == "shelf":
        a.box(around(depth), around(0.012, height * a.between(0.2, 0.5)), around(width), top)
    elif extra == "drawers":
        a.box(around(depth), (height * a.between(0.1, 0.7), height), (0.35 * width, width), top)


def cabinet(a: Assembly) -> None:
    depth, width, top = a.between(0.16, 0.32), a.between(0.22, 0.8), a.between(0.6, 2.0)
    floor = a.between(0.06, 0.2) if a.chance(0.4) else 0.0
    body = a.wood() if a.chance(0.7) else a.paint()
    if floor:
        _four_legs(a, depth, width, floor, body)
    rows = a.count(2, 5)
    if a.chance(0.25):
        a.box((-depth, 0.02 - depth), (floor, top), around(width), body)
        with a.on_both_sides():
            a.box(around(depth), (floor, top), (width - 0.03, width), body)
        for level in np.linspace(floor + 0.015, top - 0.015, rows + 1):
            a.box(around(depth), around(0.015, level), around(width - 0.03), body)
        return
    a.box(around(depth), (floor, top), around(width), body)
    front = a.wood() if a.chance(0.5) else body
    rows, columns = (rows, a.count(1, 2)) if a.chance(0.5) else (1, a.count(1, 3))
    tall, wide = (top - floor) / rows / 2, width / columns
    for y in floor + (2 * np.arange(rows) + 1) * tall:
        for z in (2 * np.arange(columns) + 1) * wide - width:
            a.box((depth, depth + 0.02), around(tall - 0.02, y), around(wide - 0.02, z), front)
            a.box((depth + 0.02, depth + 0.05), around(0.012, y), around(0.05, z), METAL)
