"""Reads models from a user's own pictures and clouds, with or without cameras."""

import functools

from ssl_net.data.sources.pairs.folder import PairFolder
from ssl_net.data.sources.pairs.reading import Reading, read_pair
from ssl_net.data.sources.source import Recipe, Source
from ssl_net.data.store import PAIRS


def pairs_source(found: PairFolder, reading: Reading) -> Source:
    """Returns a model for each object's folder: first those with a cloud, in order of name."""
    recipes = [
        Recipe(pair.name, functools.partial(read_pair, pair, reading), [pair.folder])
        for pair in (*found.pairs, *found.unlabelled)
    ]
    source = Source(PAIRS, recipes, found.splits, str(found), found.skipped)
    unlabelled = frozenset(pair.name for pair in found.unlabelled)
    return source._replace(has_cameras=found.has_cameras, unlabelled=unlabelled)
