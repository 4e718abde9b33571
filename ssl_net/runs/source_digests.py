"""Hashes the source code that some functions and classes reach, without comments or layout."""

import ast
import collections
import functools
import hashlib
import inspect
import linecache
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import keras
import numpy as np

_OURS = ("ssl_net.models.", "ssl_net.geometry.")
_FRAMEWORKS = {"builtins", "keras", "tensorflow"}
_LIBRARIES = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
_CONSTANTS = (bool, int, float, str, np.ndarray)


def source_digests(roots: Sequence[Any], alone: Sequence[type] = ()) -> dict[str, str]:
    """Returns a digest for each function, class and constant that the roots reach, by name.

    It follows names through the methods' code and the user's, and not into libraries. From the
    classes that stand `alone`, it follows no other class.
    """
    texts: dict[str, set[str]] = collections.defaultdict(set)
    seen: dict[int, Any] = {}
    modules = (getattr(root, "func", root).__module__ for root in (*roots, *alone))
    is_watched = functools.partial(_is_watched, {name.partition(".")[0] for name in modules})

    def visit(value: Any, name: str, follows_classes: bool = True) -> None:
        if isinstance(value, functools.partial):
            for key, part in [("", value.func), *enumerate(value.args), *value.keywords.items()]:
                visit(part, f"{name}.{key}")
        elif _is_constant(value):
            texts[name].add(repr(value.tolist() if isinstance(value, np.ndarray) else value))
        elif callable(value) and id(value := inspect.unwrap(value)) not in seen:
            is_class = inspect.isclass(value)
            if is_class and not follows_classes:
                return
            seen[id(value)] = value
            definition = value if is_class or inspect.isfunction(value) else type(value)
            if is_watched(sys.modules.get(definition.__module__)):
                label = f"{definition.__module__}.{definition.__qualname__}"
                tree = _tree_of(definition)
                texts[label].add(ast.unparse(tree))
                for inner_name, inner in _named_in(tree, definition, label, is_watched):
                    visit(inner, inner_name, follows_classes and definition not in alone)
            if isinstance(value, keras.losses.Loss):
                texts[name].add(repr(value.get_config()))

    for root in (*roots, *alone):
        visit(root, "objective")
    return {
        name.removeprefix("ssl_net."): hashlib.sha256(repr(sorted(found)).encode()).hexdigest()[:12]
        for name, found in texts.items()
    }


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple | list | dict):
        return all(map(_is_constant, value.items() if isinstance(value, dict) else value))
    return isinstance(value, _CONSTANTS)


def _is_watched(packages: set[str], module: ModuleType | None) -> bool:
    """Says whether a module is a method's, in one of the roots' packages, or not installed."""
    name, path = getattr(module, "__name__", ""), getattr(module, "__file__", None)
    if (package := name.partition(".")[0]) == "ssl_net":
        return name.startswith(_OURS)
    return path is not None and (
        package in packages - _FRAMEWORKS or not path.startswith(_LIBRARIES)
    )


def _tree_of(definition: Any) -> ast.AST:
    """Returns a function's or a class's syntax, without docstrings or type annotations."""
    linecache.checkcache()
    try:
        return _bare(inspect.getsource(definition))
    except (OSError, TypeError, SyntaxError):
        # A lambda in the middle of a statement, or code that no file holds.
        code = getattr(definition, "__code__", None)
        constants = [value for value in code.co_consts if _is_constant(value)] if code else []
        return ast.Constant(repr((code.co_code, code.co_names, constants)) if code else "")


@functools.cache
def _bare(source: str) -> ast.AST:
    tree = ast.parse(f"if 1:\n{source}" if source[0].isspace() else source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.arg):
            node.annotation = None
    return tree


def _named_in(
    tree: ast.AST, definition: Any, label: str, is_watched: Callable
) -> Iterator[tuple[str, Any]]:
    """Yields what a definition's free names stand for now, with each one's full name."""
    module = sys.modules[definition.__module__]
    if inspect.isfunction(definition):
        enclosed = inspect.getclosurevars(definition).nonlocals
        yield from ((f"{label}.{name}", value) for name, value in enclosed.items())

    def resolve(node: ast.AST) -> tuple[str, Any] | None:
        if isinstance(node, ast.Name):
            owner, name = module, node.id
        elif isinstance(node, ast.Attribute) and (outer := resolve(node.value)):
            owner, name = outer[1], node.attr
        else:
            return None
        is_known = inspect.ismodule(owner) and is_watched(owner) and name in vars(owner)
        return (f"{owner.__name__}.{name}", vars(owner)[name]) if is_known else None

    yield from filter(None, map(resolve, ast.walk(tree)))
