"""Count a data set's models by category and split, and draw its contact sheet.

  ssl-net inspect x.h5 [--out=DIR]
  ssl-net inspect x.h5 --pictures=DIR [--split=test]

It writes x.sheet.png and, if `prepare` reported any models, x.problems.csv. With --pictures, it
writes a split's pictures instead, in the layout that `evaluate --predictions` reads.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from ssl_net.errors import UserError
from ssl_net.files.replacement import OutputSet, is_no_newer
from ssl_net.settings import SPLITS

if TYPE_CHECKING:
    from ssl_net.data.store import Store
    from ssl_net.plots.contact_sheet import Tile


def define(values: flags.FlagValues) -> None:
    text = "The folder for the sheet and the list. (default: the data set's)"
    flags.DEFINE_string("out", None, text, flag_values=values)
    text = "A folder for the split's pictures, as <category>/<id>/<view>.png."
    flags.DEFINE_string("pictures", None, text, flag_values=values)
    flags.DEFINE_enum("split", "test", [*SPLITS, "all"], "For --pictures.", flag_values=values)
    text = "Replace files that `inspect` did not write, or that were changed since."
    flags.DEFINE_bool("overwrite", False, text, flag_values=values)


def run(values: flags.FlagValues, name: str) -> None:
    from ssl_net.data.store import Store
    from ssl_net.evaluation.split_pictures import write_pictures

    if values.pictures is None and values["split"].present:
        raise UserError("--split goes with --pictures")
    if values.pictures is not None and (values.out or not values.pictures):
        raise UserError("--pictures takes the folder to write to, and does not go with --out")
    data = Path(name).expanduser()
    with Store(data) as store:
        _print_counts(store)
        if values.pictures is None:
            folder = Path(values.out).expanduser() if values.out else data.parent
            _write_overview(store, _overview_files(store, folder, values.overwrite))
            return
        folder = Path(values.pictures).expanduser()
        count = write_pictures(store, values.split, folder, values.overwrite)
    print(f"Pictures: {count} of the {values.split} split, in {folder}/<category>/<id>/<view>.png")
    print(
        "Save a cloud for each as DIR/<category>/<id>/<view>.npy, then run:\n"
        f"  ssl-net evaluate --predictions=DIR --data={data} --split={values.split}"
    )


def show(data: Path, folder: Path) -> None:
    """Does what `inspect` does after other work, without failing if a file is in the way."""
    from ssl_net.data.store import Store

    with Store(data) as store:
        _print_counts(store)
        files = _overview_files(store, folder, overwrite=False)
        try:
            files.check()
        except UserError as error:
            print(f"No sheet or list was written. `ssl-net inspect {data}` would say: {error}")
        else:
            _write_overview(store, files)


def write_trial_sheet(data: Path, tiles: Sequence["Tile"], title: str) -> str:
    """Writes the sheet of a data set that was not prepared, and returns where to see it."""
    from ssl_net.plots.contact_sheet import write_contact_sheet

    files = _sheet_files(data, data.parent, overwrite=False)
    (sheet,) = files.paths
    if sheet.exists() and not files.is_ours(sheet):
        return f"move {sheet} away to get a contact sheet"
    with files.writing() as scratch:
        write_contact_sheet(scratch[sheet], tiles, title)
    return f"see {sheet}"


def _print_counts(store: "Store") -> None:
    from ssl_net.data.summary import format_counts

    print(f"Data: {store.describe()}\n\n{format_counts(store)}\n")


def _write_overview(store: "Store", files: OutputSet) -> None:
    from ssl_net.data import summary
    from ssl_net.plots.contact_sheet import tiles_of_store, write_contact_sheet

    listed_in, sheet, problems = files.paths[0], files.paths[-1], store.problems()
    with files.writing() as scratch:
        if problems:
            summary.write_problems(scratch[listed_in], problems)
        write_contact_sheet(scratch[sheet], tiles_of_store(store), store.describe())
    if problems:
        print(summary.format_problems(problems, listed_in))
    print(f"Contact sheet: {sheet}")


def _overview_files(store: "Store", folder: Path, overwrite: bool) -> OutputSet:
    """Returns the output files for the contact sheet and the list of problems.

    With no problems, the list is included only if this command wrote it, so that it is removed.
    """
    files = _sheet_files(store.path, folder, overwrite)
    listed_in = folder / f"{store.path.stem}.problems.csv"
    if store.problems() or files.is_ours(listed_in):
        return dataclasses.replace(files, paths=[listed_in, *files.paths])
    return files


def _sheet_files(data: Path, folder: Path, overwrite: bool) -> OutputSet:
    from ssl_net.plots.contact_sheet import is_contact_sheet

    sheet = folder / f"{data.stem}.sheet.png"

    def recognises(path: Path) -> bool:
        is_list = path.is_file() and path.read_bytes().startswith(b"category,id,outcome,reason\r")
        return is_contact_sheet(sheet) and (path == sheet or (is_list and is_no_newer(path, sheet)))

    receipt = folder / f".{data.stem}.sheet.json"
    return OutputSet([sheet], receipt, "overview of a data set", overwrite, [data], recognises)
