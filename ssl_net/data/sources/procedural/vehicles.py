"""Builds cars, planes and watercraft.

Each runs from x = -1 to its nose at x = 1, and widths are measured from the middle.
"""

import numpy as np

from ssl_net.data.sources.procedural.assembly import (
    DARK,
    GLASS,
    METAL,
    Assembly,
    Colour,
    around,
    rectangle,
)

_WHITE: Colour = (0.92, 0.92, 0.9)


def _section(x: float, bottom: float, top: float, lower: float, upper: float) -> list[tuple]:
    """Returns an upright ring across the vehicle, with one width below and another above."""
    return [(x, bottom, -lower), (x, bottom, lower), (x, top, upper), (x, top, -upper)]


def car(a: Assembly) -> None:
    width, wheel, paint = a.between(0.36, 0.46), a.between(0.13, 0.2), a.paint()
    floor, belt = 0.7 * wheel, wheel + a.between(0.2, 0.3)
    outline = [(-1, 0.9, 0.88), (-0.85, 1, 1), (0.5, 1, 1), (0.9, 0.88, 0.96), (1, 0.7, 0.8)]
    a.loft(
        [_section(x, floor, h * belt, w * width, 0.95 * w * width) for x, h, w in outline], paint
    )

    rear, front, height, rear_slope = {
        "saloon": (-0.65, 0.45, 0.22, 0.25),
        "coupe": (-0.8, 0.35, 0.16, 0.5),
        "estate": (-0.95, 0.48, 0.24, 0.1),
        "van": (-0.97, 0.75, 0.38, 0.02),
        "pickup": (-0.15, 0.5, 0.26, 0.03),
    }[a.choose("saloon", "coupe", "estate", "van", "pickup")]
    roof = belt + height * a.between(0.85, 1.2)
    top = (rear + rear_slope, front - a.between(0.15, 0.3))
    windows = rectangle((rear, front), belt, around(0.92 * width))
    a.loft([windows, rectangle(top, roof, around(0.76 * width))], GLASS)
    a.box(top, (roof, roof + 0.02), around(0.78 * width), paint)

    axle = a.between(0.55, 0.68)
    with a.on_both_sides():
        for x in (-axle, axle):
            a.rod((x, wheel, width - 0.12), (x, wheel, width + 0.015), wheel, DARK)
            a.rod((x, wheel, width), (x, wheel, width + 0.02), 0.55 * wheel, METAL)
        a.box((0.97, 1.01), (0.52 * belt, 0.66 * belt), (0.4 * width, 0.72 * width), _WHITE)


def _wing(a: Assembly, root: tuple, tip: tuple, chord: float, taper: float, colour: Colour) -> None:
    """Adds a wing between two points of its leading edge."""
    up = np.cross(np.subtract(tip, root), (1, 0, 0))
    aerofoil = np.outer([0, -0.3, -1, -0.3], (1, 0, 0))
    aerofoil += np.outer([0, 0.05, 0, -0.03], up / np.linalg.norm(up))
    a.loft([root + chord * aerofoil, tip + taper * chord * aerofoil], colour)


def plane(a: Assembly) -> None:
    kind = a.choose("airliner", "airliner", "fighter", "propeller")
    radius, body, trim = a.between(0.08, 0.14), _WHITE if a.chance(0.5) else a.paint(), a.paint()
    girth = [(0, 0.2), (0.25, 0.9), (0.4, 1), (0.8, 1), (0.92, 0.7), (1, 0.1)]
    a.lathe((-1, 0, 0), (1, 0, 0), [(along, share * radius) for along, share in girth], body)
    span, chord, sweep, edge = {
        "airliner": (a.between(0.8, 1.1), a.between(0.38, 0.5), a.between(0.3, 0.55), 0.3),
        "fighter": (a.between(0.55, 0.75), a.between(0.7, 1.0), a.between(0.55, 0.85), 0.3),
        "propeller": (a.between(1.0, 1.35), a.between(0.32, 0.42), a.between(0, 0.08), 0.55),
    }[kind]
    level = radius * (0.8 if kind == "propeller" and a.chance(0.6) else -0.3)
    taper = 0.75 if kind == "propeller" else 0.28
    with a.on_both_sides():
        _wing(a, (edge, level, 0), (edge - sweep, level + 0.06 * span, span), chord, taper, body)
        _wing(a, (-0.7, 0.02, 0), (-0.75 - 0.3 * sweep, 0.04, 0.36 * span), 0.25, 0.5, body)
        for share in (0.35, 0.62)[: a.count(1, 2) * (kind == "airliner")]:
            x, y, z = edge - share * sweep, level - 0.05, share * span
            a.lathe((x - 0.15, y, z), (x + 0.1, y, z), [(0, 0.03), (0.5, 0.055), (1, 0.05)], trim)
    _wing(a, (-0.6, 0, 0), (-0.88, a.between(0.3, 0.45), 0), 0.36, 0.4, trim)
    if kind != "airliner":
        canopy = [(0.0, 0.01), (0.4, 0.65 * radius), (0.7, 0.6 * radius), (1.0, 0.01)]
        a.lathe((0.3, 0.8 * radius, 0), (0.8, 0.8 * radius, 0), canopy, GLASS)
    if kind == "propeller":
        a.box((0.97, 0.99), around(0.28), around(0.025), DARK)


def watercraft(a: Assembly) -> None:
    kind = a.choose("sailing", "motor", "ship")
    beam = a.between(0.13, 0.2) if kind == "ship" else a.between(0.22, 0.34)
    deck, hull = beam * a.between(0.8, 1.1), a.paint()
    outline = [(-1, 0.2, 0.8), (-0.5, 0, 1), (0.2, 0, 1), (0.65, 0.15, 0.62), (1, 0.9, 0.02)]
    a.loft([_section(x, k * deck, deck, 0.4 * w * beam, w * beam) for x, k, w in outline], hull)

    rear, front, level = a.between(-0.75, -0.45), a.between(0.1, 0.45), deck
    for storey in range({"sailing": 1, "motor": a.count(1, 2), "ship": a.count(2, 3)}[kind]):
        height, width = a.between(0.08, 0.14), beam * (0.75 - 0.14 * storey)
        a.box((rear, front), (level, level + height), around(width), _WHITE, lean=-0.04)
        windows = around(0.18 * height, level + 0.6 * height)
        a.box((rear + 0.04, front - 0.01), windows, around(width + 0.004), GLASS)
        rear, front, level = rear + 0.06, front - a.between(0.08, 0.16), level + height
    if kind == "ship":
        for x in np.linspace(rear + 0.08, front, a.count(1, 3), endpoint=False):
            a.rod((x, level, 0), (x - 0.03, level + 0.16, 0), 0.045, hull)
    if kind == "sailing":
        top = a.between(1.3, 2.0)
        a.rod((0.15, deck, 0), (0.15, top, 0), 0.016, METAL)
        for foot in (-a.between(0.6, 0.9), 0.95)[: a.count(1, 2)]:
            sail = np.array([(0.15, level + 0.08, 0), (foot, level + 0.08, 0), (0.15, top, 0)])
            a.loft([sail - (0, 0, 0.004), sail + np.array([0, 0, 0.004])], _WHITE)
