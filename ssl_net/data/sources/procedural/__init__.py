"""Generates shapes in the paper's 13 categories, so that everything runs with no download."""

import functools
from collections.abc import Callable

from ssl_net import seeds
from ssl_net.data.rendering.shapes import Shots, render_and_sample
from ssl_net.data.sources.procedural import devices, furniture, vehicles
from ssl_net.data.sources.procedural.assembly import Assembly
from ssl_net.data.sources.source import Recipe, Source
from ssl_net.data.splits import Splits
from ssl_net.data.store import GENERATED
from ssl_net.geometry.frames import Axes
from ssl_net.geometry.mesh import Mesh

BUILDERS = {
    "bench": furniture.bench,
    "cabinet": furniture.cabinet,
    "car": vehicles.car,
    "cellphone": devices.cellphone,
    "chair": furniture.chair,
    "couch": furniture.couch,
    "firearm": devices.firearm,
    "lamp": devices.lamp,
    "monitor": devices.monitor,
    "plane": vehicles.plane,
    "speaker": devices.speaker,
    "table": furniture.table,
    "watercraft": vehicles.watercraft,
}
# Within each category, repeated. Three rounds already fill every split.
_SPLITS = ("train", "val", "test", "train", "train", "train", "train", "test", "train", "train")


def generated_source(count: int, shots: Shots, seed: int) -> Source:
    """Returns `count` shapes, the categories in turn. A larger count keeps the earlier shapes."""
    recipes, splits = {}, {}
    for index in range(count):
        number, position = divmod(index, len(BUILDERS))
        category = list(BUILDERS)[position]
        name = (category, f"generated-{number:05d}")
        # With too few shapes for three rounds, the splits go by shape instead.
        splits[name] = _SPLITS[(number if count >= 3 * len(BUILDERS) else index) % len(_SPLITS)]
        load = functools.partial(generate, category, number, seed)
        make = functools.partial(render_and_sample, name, load, Axes(), shots, seed)
        recipes[name] = Recipe(name, make)
    in_order = [recipes[name] for name in sorted(recipes)]
    return Source(GENERATED, in_order, Splits(splits), f"{count} shapes to generate")


def generate(category: str, number: int, seed: int) -> Mesh:
    """Returns one shape, with +y up and its front to +x."""
    return assemble(BUILDERS[category], seed, category, number)


def assemble(build: Callable[[Assembly], None], seed: int, *name: str | int) -> Mesh:
    """Runs a builder with the random choices of a seed and a name, and returns its mesh."""
    assembly = Assembly(seeds.stream(seed, "shape", *name))
    build(assembly)
    return assembly.mesh()
