"""The package keeps to the layout that the manual gives, and the manual's links lead somewhere."""

import ast
import collections
import re

from support import SUPPORT

CLONE = SUPPORT.parents[1]
PACKAGE = CLONE / "ssl_net"


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, kind)]


def imports_of(path):
    return [f"{n.module}.{name.name}" for n in nodes(path, ast.ImportFrom) for name in n.names]


def test_imports_point_down_the_manuals_list():
    page = (CLONE / "docs" / "contributing.md").read_text()
    order = re.findall(r"`(\w+)/`", " ".join(re.findall(r"^\| (.*?) \|", page, re.MULTILINE)))
    assert set(order) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    upward = [
        (str(path.relative_to(PACKAGE)), name)
        for rank, folder in enumerate(order)
        for path in (PACKAGE / folder).rglob("*.py")
        for name in imports_of(path)
        if name.startswith(("lib.", *(f"ssl_net.{above}." for above in order[:rank])))
    ]
    assert upward == []


def test_no_two_public_classes_share_a_name():
    paths = [*PACKAGE.rglob("*.py"), *CLONE.glob("experiments/lib/*.py")]
    names = collections.Counter(node.name for path in paths for node in nodes(path, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_the_tests_import_no_benchmark():
    names = [name for path in CLONE.glob("tests/**/*.py") for name in imports_of(path)]
    assert [name for name in names if name.startswith("benchmarks")] == []


def test_the_manuals_links_lead_to_files_and_headings():
    broken = []
    for page in [*CLONE.glob("*.md"), *CLONE.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            text = target.read_text() if anchor and target.exists() else ""
            headings = [
                re.sub(r"[^\w -]", "", h).lower() for h in re.findall(r"(?m)^#+ (.*)", text)
            ]
            if not target.exists() or (
                anchor and anchor not in [h.replace(" ", "-") for h in headings]
            ):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
