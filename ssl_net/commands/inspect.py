"""Count a data set's models by category and split, and draw its contact sheet.

  ssl-net inspect x.h5

It writes x.sheet.png and, if `prepare` reported any models, x.problems.csv.
"""

from pathlib import Path

from absl import flags


def define(values: flags.FlagValues) -> None:
    text = "The folder for the two files. (default: the data set's)"
    flags.DEFINE_string("out", None, text, flag_values=values)


def run(values: flags.FlagValues, name: str) -> None:
    data = Path(name).expanduser()
    show(data, Path(values.out).expanduser() if values.out else data.parent)


def sheet_path(data: Path, folder: Path) -> Path:
    """Where a data set's contact sheet goes."""
    return folder / f"{data.stem}.sheet.png"


def show(data: Path, folder: Path) -> None:
    """Prints what the data set holds, and writes its sheet and its problems into the folder."""
    from ssl_net.data import summary
    from ssl_net.data.store import Store
    from ssl_net.plots.contact_sheet import tiles_of_store, write_contact_sheet

    with Store(data) as store:
        print(f"Data: {store.describe()}\n\n{summary.format_counts(store)}\n")
        problems, listed_in = store.problems(), folder / f"{data.stem}.problems.csv"
        if problems:
            print(summary.format_problems(problems, listed_in))
        summary.write_problems(listed_in, problems)
        write_contact_sheet(sheet_path(data, folder), tiles_of_store(store), store.describe())
    print(f"Contact sheet: {sheet_path(data, folder)}")
