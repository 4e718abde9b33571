"""Decides which models train, validate and test."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ssl_net import seeds

Name = tuple[str, str]  # A model's category and id.

_TEST_SHARE = 0.2


class Splits(NamedTuple):
    """The splits that a user gave. Any other model is placed by a hash of its name."""

    given: Mapping[Name, str]
    validation_share: float = 0.1

    def first_of(self, name: Name) -> str:
        """Returns a model's split before validation models are held out."""
        return self.given.get(name) or ("test" if _lot(name, "test") < _TEST_SHARE else "train")

    def assign(self, names: Iterable[Name]) -> dict[Name, str]:
        """Returns each model's split, holding out training models if none would validate."""
        splits = {name: self.first_of(name) for name in names}
        if not self.given and "test" not in splits.values():
            _hold_out(splits, "test", share=0)
        if "val" not in splits.values():
            _hold_out(splits, "val", self.validation_share)
        return splits


def _lot(name: Name, split: str) -> float:
    return seeds.stream("split", split, *name).random()


def _hold_out(splits: dict[Name, str], split: str, share: float) -> None:
    """Moves a share of the training models, at least one but never the last, to `split`."""
    lots = sorted((_lot(name, split), name) for name in splits if splits[name] == "train")
    for rank, (lot, name) in enumerate(lots[:-1]):
        if rank == 0 or lot < share:
            splits[name] = split
