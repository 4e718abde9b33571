"""Writes tables as text, Markdown and LaTeX, and as CSV that is safe to open in a spreadsheet."""

import csv
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ssl_net.files.atomic import replacing, replacing_all, write_text

_TEXT_WIDTH = 100
# An underscore inside a word means nothing in Markdown.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_SIGNS = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        # At the start of a row, these would be read as part of the line break before it.
        **{sign: f"{{{sign}}}" for sign in "[*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Table(NamedTuple):
    """A title, rows of cells and notes, all in plain text. The first row is the header."""

    title: str
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    has_total: bool = False  # Whether the last row sums up the others.

    def text(self) -> str:
        """Returns the table with aligned columns, for the terminal."""
        notes = "\n".join(textwrap.fill(note, _TEXT_WIDTH) for note in self.notes)
        return "\n\n".join(
            filter(None, [self.title, format_rows(self.rows, self.has_total), notes])
        )

    def markdown(self) -> str:
        """Returns the table in GitHub's Markdown."""
        header, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in self.rows)
        rule = "|---|" + "--:|" * (len(self.rows[0]) - 1)
        title = "\\\n".join(map(_markdown, self.title.splitlines()))
        parts = [title, "\n".join([header, rule, *rows]), _markdown(" ".join(self.notes))]
        return "\n\n".join(filter(None, parts))

    def latex(self) -> str:
        """Returns a LaTeX float, which needs the packages booktabs and adjustbox."""
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in self.rows)
        if self.has_total:
            rows.insert(-1, r"\midrule")
        caption = " ".join([*(f"{line}." for line in self.title.splitlines()), *self.notes])
        return "\n".join(
            [
                r"\begin{table}\centering",
                rf"\caption{{{_latex(caption)}}}\smallskip",
                r"\begin{adjustbox}{max width=\linewidth}",
                rf"\begin{{tabular}}{{l{'r' * (len(self.rows[0]) - 1)}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}",
                r"\end{adjustbox}",
                r"\end{table}",
            ]
        )


def documents(tables: Sequence[Table]) -> dict[str, str]:
    """Returns the content of a file of the tables for each of the suffixes txt, md and tex."""
    text = "\n\n\n".join(table.text() for table in tables)
    latex = [r"% \usepackage{adjustbox,booktabs}", *(table.latex() for table in tables)]
    markdown = [table.markdown() for table in tables]
    parts = {"txt": [text], "md": markdown, "tex": latex}
    return {suffix: "\n\n".join(parts[suffix]) + "\n" for suffix in parts}


def write_tables(folder: Path, name: str, tables: Sequence[Table]) -> str:
    """Replaces `name`.txt, .md and .tex, all or none, and returns the text."""
    texts = {folder / f"{name}.{suffix}": text for suffix, text in documents(tables).items()}
    with replacing_all(list(texts)) as scratch:
        for path, text in texts.items():
            write_text(scratch[path], text)
    return texts[folder / f"{name}.txt"].rstrip("\n")


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX_SIGNS)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Replaces `path` with a CSV file. Pass any text that users chose through `as_text` first."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def format_rows(rows: Sequence[Sequence[str]], has_total: bool = True) -> str:
    """Returns aligned columns, with a rule under the header and another over any total."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    ]
    rule = "-" * len(lines[0])
    if has_total:
        lines.insert(-1, rule)
    return "\n".join([lines[0], rule, *lines[1:]])
