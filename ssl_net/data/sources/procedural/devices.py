"""Builds cellphones, firearms, lamps, monitors and speakers.

Sizes are relative, and widths are measured from the middle.
"""

import numpy as np

from ssl_net.data.sources.procedural.assembly import (
    DARK,
    GLASS,
    METAL,
    ROUND,
    SQUARE,
    Assembly,
    Colour,
    around,
    circle,
)


def _casing(a: Assembly) -> Colour:
    grey = a.between(0.15, 0.9)
    return (grey, grey, grey) if a.chance(0.6) else a.paint()


def cellphone(a: Assembly) -> None:
    width, depth, corner = a.between(0.2, 0.29), a.between(0.03, 0.075), a.between(0.02, 0.12)
    arcs = circle(ROUND)
    outline = corner * arcs + np.sign(arcs) * (0.5 - corner, width - corner)
    a.loft([np.insert(outline, 0, x, axis=1) for x in around(depth)], _casing(a))
    face, has_keys = (depth, depth + 0.006), a.chance(0.4)
    a.box(face, (0.02 if has_keys else -0.37, 0.4), around(0.84 * width), GLASS)
    if not has_keys:
        a.rod((depth, -0.435, 0), (face[1], -0.435, 0), 0.035, METAL)
        return
    for y in np.linspace(-0.39, -0.08, 4):
        for z in np.linspace(-0.55, 0.55, 3) * width:
            a.box(face, around(0.035, y), around(0.21 * width, z), METAL)
    if a.chance(0.5):
        a.rod((0, 0.45, 0.6 * width), (0, a.between(0.6, 0.75), 0.6 * width), 0.025, DARK)


def firearm(a: Assembly) -> None:
    steel, width = (DARK if a.chance(0.5) else METAL), a.between(0.018, 0.03)
    grip = a.wood() if a.chance(0.5) else steel
    a.box((-0.12, a.between(0.16, 0.3)), (-0.035, 0.035), around(width), steel)
    a.box((-0.14, -0.06), (-a.between(0.15, 0.22), -0.03), around(width), grip, lean=0.05)
    a.box((-0.04, 0.05), (-0.09, -0.08), around(0.006), steel)
    a.box((0.045, 0.055), (-0.09, -0.03), around(0.006), steel)
    if a.chance(0.2):  # A pistol ends here.
        a.rod((0.15, 0.01, 0), (0.33, 0.01, 0), 0.014, steel)
        return
    muzzle, butt = a.between(0.6, 0.9), -a.between(0.35, 0.5)
    a.rod((0.15, 0.01, 0), (muzzle, 0.01, 0), a.between(0.01, 0.016), steel)
    a.box((0.16, muzzle * a.between(0.55, 0.75)), (-0.03, 0.02), around(0.9 * width), grip)
    a.box(around(0.008, muzzle - 0.04), (0.01, 0.06), around(0.005), steel)
    stock = [(-0.12, -0.03), (butt, -a.between(0.09, 0.15)), (butt, 0.015), (-0.12, 0.025)]
    a.loft([[(x, y, z) for x, y in stock] for z in around(0.8 * width)], grip)
    if a.chance(0.6):
        a.box((0.12, 0.19), (-a.between(0.12, 0.24), -0.03), around(0.014), steel, lean=-0.04)
    if a.chance(0.45):
        scope = [(0.0, 0.024), (0.25, 0.015), (0.7, 0.015), (1.0, 0.028)]
        a.lathe((-0.08, 0.08, 0), (0.22, 0.08, 0), scope, DARK)
        a.box((0.02, 0.1), (0.03, 0.07), around(0.008), DARK)


def lamp(a: Assembly) -> None:
    kind = a.choose("table", "floor", "desk", "hanging")
    stem, shade = (METAL if a.chance(0.5) else a.wood()), a.paint()
    radius, tall = a.between(0.14, 0.28), a.between(0.16, 0.34)
    neck, bulge = a.between(0.15, 1), a.between(0.5, 0.85)
    profile = [(0.0, radius), (0.5, radius * (neck + bulge * (1 - neck))), (1.0, radius * neck)]
    sides = ROUND if a.chance(0.8) else SQUARE
    if kind == "hanging":
        ceiling = tall + a.between(0.3, 0.9)
        a.lathe((0, 0, 0), (0, tall, 0), profile, shade, sides)
        a.rod((0, tall, 0), (0, ceiling, 0), 0.008, stem)
        a.rod((0, ceiling, 0), (0, ceiling + 0.03, 0), 0.06, stem)
        return
    a.rod((0, 0, 0), (0, a.between(0.02, 0.05), 0), a.between(0.09, 0.17), stem, sides)
    if kind == "desk":
        elbow = (-a.between(0.05, 0.2), a.between(0.3, 0.45), 0)
        head = np.array([a.between(0.1, 0.3), a.between(0.55, 0.75), 0])
        a.rod((0, 0, 0), elbow, 0.012, stem)
        a.rod(elbow, head, 0.012, stem)
        a.lathe(head, np.add(head, (0.1, -0.15, 0)), [(0, 0.03), (0.4, 0.08), (1, 0.11)], shade)
        return
    height = a.between(1.1, 1.5) if kind == "floor" else a.between(0.25, 0.5)
    belly = a.between(0.05, 0.12) if kind == "table" and a.chance(0.6) else 0.015
    column = [(0.0, 0.02), (0.2, 0.85 * belly), (0.45, belly), (0.8, 0.015), (1.0, 0.015)]
    a.lathe((0, 0, 0), (0, height, 0), column, stem)
    a.lathe((0, height, 0), (0, height + tall, 0), profile, shade, sides)


def monitor(a: Assembly) -> None:
    width, casing, bezel = a.between(0.6, 0.95), _casing(a), a.between(0.02, 0.08)
    is_tube = a.chance(0.2)
    depth = a.between(0.6, 0.9) if is_tube else a.between(0.06, 0.16)
    face = np.array([(-0.5, -width), (-0.5, width), (0.5, width), (0.5, -width)])
    rings = [(0, 1), (-0.4 * depth, 1), (-depth, a.between(0.55, 0.85))]
    a.loft([np.insert(share * face, 0, x, axis=1) for x, share in rings], casing)
    a.box((0, 0.006), around(0.5 - bezel), around(width - bezel), GLASS)
    if a.chance(0.15):  # It hangs on a wall.
        return
    x, floor = -0.6 * depth, -0.5 - (0.06 if is_tube else a.between(0.08, 0.35))
    a.box(around(0.03, x), (floor, -0.3), around(a.between(0.05, 0.14)), casing)
    if a.chance(0.5):
        a.rod((x, floor - 0.03, 0), (x, floor, 0), a.between(0.22, 0.36), casing)
    else:
        a.box(around(0.2, x), (floor - 0.03, floor), around(a.between(0.25, 0.5)), casing)


def speaker(a: Assembly) -> None:
    depth, width, height = a.between(0.16, 0.36), a.between(0.16, 0.32), a.between(0.5, 1.5)
    casing = a.wood() if a.chance(0.4) else _casing(a)
    if a.chance(0.15):
        girth = [(0.0, 0.9 * width), (0.1, width), (0.9, width), (1.0, 0.8 * width)]
        a.lathe((0, 0, 0), (0, height, 0), girth, casing)
        a.rod((0, height, 0), (0, height + 0.01, 0), 0.6 * width, DARK)
        return
    a.box(around(depth), (0, height), around(width), casing)
    drivers = max(1, min(a.count(2, 4), int(height / width / 1.4)))
    for number in range(drivers):
        y = height * (number + 0.55) / (drivers + 0.1)
        radius = min(0.8 * width, 0.42 * height / drivers) * (1 - 0.45 * number / drivers)
        a.rod((depth, y, 0), (depth + 0.012, y, 0), radius, METAL)
        cone = [(0.0, 0.85 * radius), (0.5, 0.85 * radius), (1.0, 0.2 * radius)]
        a.lathe((depth, y, 0), (depth + 0.035, y, 0), cone, DARK)
    if a.chance(0.25):
        floor = -a.between(0.1, 0.8)
        a.rod((0, floor, 0), (0, 0, 0), 0.04, DARK)
        a.box(around(depth), (floor - 0.03, floor), around(1.1 * width), DARK)
