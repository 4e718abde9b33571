"""Tables as text, Markdown and LaTeX, and as CSV files that are safe to open in a spreadsheet."""

import csv
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ssl_net.files.atomic import replacing, write_text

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
    """Plain text throughout. The first row is the header."""

    title: str
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    has_total: bool = False  # Whether the last row sums up the others.

    def text(self) -> str:
        """For the terminal."""
        notes = "\n".join(textwrap.fill(note, _TEXT_WIDTH) for note in self.notes)
        return "\n\n".join(
            filter(None, [self.title, format_rows(self.rows, self.has_total), notes])
        )

    def markdown(self) -> str:
        """In GitHub's dialect."""
        header, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in self.rows)
        rule = "|---|" + "--:|" * (len(self.rows[0]) - 1)
        title = "\\\n".join(map(_markdown, self.title.splitlines()))
        parts = [title, "\n".join([header, rule, *rows]), _markdown(" ".join(self.notes))]
        return "\n\n".join(filter(None, parts))

    def latex(self) -> str:
        """A float that needs the packages booktabs and adjustbox."""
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


def write_tables(folder: Path, name: str, tables: Sequence[Table]) -> str:
    """Replaces `name`.txt, .md and .tex, and returns the text."""
    text = "\n\n\n".join(table.text() for table in tables)
    latex = [r"% \usepackage{adjustbox,booktabs}", *(table.latex() for table in tables)]
    markdown = [table.markdown() for table in tables]
    for suffix, parts in (("txt", [text]), ("md", markdown), ("tex", latex)):
        write_text(folder / f"{name}.{suffix}", "\n\n".join(parts) + "\n")
    return text


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX_SIGNS)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Replaces `path`. Pass any text that users chose through `as_text` first."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def format_rows(rows: Sequence[Sequence[str]], has_total: bool = True) -> str:
    """Aligned columns, with a rule under the header and another over any total."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    ]
    rule = "-" * len(lines[0])
    if has_total:
        lines.insert(-1, rule)
    return "\n".join([lines[0], rule, *lines[1:]])
