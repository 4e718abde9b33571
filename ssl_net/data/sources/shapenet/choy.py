"""The 13 categories and the split of Choy et al. (3D-R2N2), which the paper uses."""

from collections.abc import Collection
from pathlib import Path

from ssl_net.data.sources.split_file import match_rows, read_split_file
from ssl_net.data.splits import Name, Splits
from ssl_net.errors import UserError
from ssl_net.files.text import read_json

# Each synset's name, first test id and number of test models. The split takes the last fifth of the
# sorted ids, and comparing with that id finds it in any part of the download.
_SYNSETS = {
    "02691156": ("plane", "d18592d9615b01bbbc0909d98a1ff2b4", 809),
    "02828884": ("bench", "c8298f70c094a9fd25d3c528e036a532", 364),
    "02933112": ("cabinet", "aff3488d05343a89e42b7a6468e7283f", 315),
    "02958343": ("car", "cbc6e31c744ef872b34a6368f13f8b72", 1500),
    "03001627": ("chair", "cbc47018135fc1b1462977c6d3c24550", 1356),
    "03211117": ("monitor", "d7ab9503d7f6dac6b4382097c3e8bcf7", 219),
    "03636649": ("lamp", "d13f1adad399c9f1ea93fe4e1ab627a2", 464),
    "03691459": ("speaker", "c90cbb0458648665da49a3feeb6532eb", 324),
    "04090263": ("firearm", "ca25a955adaa031812b38b1d99376c0b", 475),
    "04256520": ("couch", "cc644fad0b76a441d84c7dc40ac6d743", 635),
    "04379243": ("table", "cd44665771f7b7d2b2000d40d3899456", 1702),
    "04401088": ("cellphone", "d2bce5fd1fd04beeb3db4664acec42ef", 211),
    "04530566": ("watercraft", "cd65ea1bb0e091d5a1ea2dd0a4cf317e", 388),
}
_FIRST_TEST_IDS = {name: first for name, first, _ in _SYNSETS.values()}
TEST_MODELS = {name: count for name, _, count in _SYNSETS.values()}
# That is 1,750 models: more would be taken from training for nothing.
_VALIDATION_SHARE = 0.05


def is_shapenet(keys: Collection[Name]) -> bool:
    """Returns whether any (folder, id) is in one of Choy's synsets."""
    return any(folder in _SYNSETS for folder, _ in keys)


def named(key: Name) -> Name:
    """Replaces the synset in a (folder, id) with its category's name. It may lack its first 0."""
    folder, model_id = key
    synset = _SYNSETS.get(folder.zfill(8))
    return synset[0] if synset else folder, model_id


def is_test_model(name: Name) -> bool:
    """Returns whether Choy's rule puts a (category, id) in the test split."""
    category, model_id = name
    return category in _FIRST_TEST_IDS and model_id >= _FIRST_TEST_IDS[category]


def splits_of(keys: Collection[Name], split_file: Path | None) -> tuple[Splits, set[Name]]:
    """Returns the splits of (folder, id) models, and the names that the split file leaves out."""
    names = set(map(named, keys))
    if split_file is None:
        given = {
            named(key): "test" if is_test_model(named(key)) else "train"
            for key in keys
            if key[0] in _SYNSETS
        }
        unlisted = set()
    else:
        is_json = split_file.suffix.lower() == ".json"
        rows = _read_lists(split_file, names) if is_json else read_split_file(split_file)
        listed = {named(key): split for key, split in rows.items()}
        given = {name: listed[row] for name, row in match_rows(names, listed).items()}
        unlisted = names - given.keys()
        if not given:
            example = "/".join(min(keys))
            raise UserError(f"{split_file} lists none of the models found, such as {example}")
    return Splits(given, _VALIDATION_SHARE) if is_shapenet(keys) else Splits(given), unlisted


def _read_lists(path: Path, names: Collection[Name]) -> dict[Name, str]:
    """Reads both of 3D-LMNet's lists, given either. Its `val` models are the test split.

    Where one list stands alone, every model that is not in it is on the other side.
    """
    words = [word for word in ("train", "val", "test") if word in path.name]
    if len(words) != 1:
        raise UserError(
            f"{path} does not say its split; name it train_models.json or val_models.json"
        )
    if not path.is_file():
        raise UserError(f"there is no split file at {path}")
    files = {
        word: path.with_name(path.name.replace(words[0], word)) for word in ("train", "val", "test")
    }
    files = {split: file for split, file in files.items() if file.is_file()}
    if "val" in files and "test" not in files:
        files["test"] = files.pop("val")

    listed: dict[Name, str] = {}
    for split, file in files.items():
        for name in map(named, _read_list(file)):
            if listed.setdefault(name, split) != split:
                raise UserError(f"{file}: {'/'.join(name)} is already in {files[listed[name]]}")
    other_side = {"train", "test"} - files.keys()
    return {name: split for split in other_side for name in names} | listed


def _read_list(path: Path) -> list[Name]:
    content = read_json(path)
    if not isinstance(content, dict) or not all(
        isinstance(entries, list) and all(isinstance(entry, str) for entry in entries)
        for entries in content.values()
    ):
        raise UserError(f'{path} must map each synset to a list of "synset/id"')
    return [
        (synset.strip(), entry.strip().replace("\\", "/").rpartition("/")[2])
        for synset, entries in content.items()
        for entry in entries
    ]
