"""Reads triples, edge lists and Matrix Market files, as people really save them."""

import contextlib
import csv
import decimal
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from edgewise.bench.graphs import Dataset, with_inverses

_ROLES = {
    "head": "head h source src from subject s start u node1 id1 fromnodeid",
    "tail": "tail t target dst to object o end v node2 id2 tonodeid destination",
    "relation": "relation r rel predicate p type label edgetype",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}

Rows = list[list[str]]


class FileError(ValueError):
    """A file that cannot be read, or could be read in more than one way."""


@contextlib.contextmanager
def _text_of(path: Path) -> Iterator[str]:
    """Whatever goes wrong while the text is in use becomes a FileError."""
    try:
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file.read()
    except (OSError, EOFError, ValueError, csv.Error, zlib.error) as error:
        raise FileError(f"{path}: {error}") from error


def read_edges(
    path: Path, columns: str | None = None
) -> tuple[list[str], list[str], list[str] | None]:
    """The names of the heads, the tails and, if there are any, the relations."""
    with _text_of(path) as text:
        return _columns(text, columns)


def load(path: Path, columns: str | None = None) -> Dataset:
    """The graph in a file, with inverse edges added if it has relations.

    `columns` names each column head, relation or tail, or anything else to skip it.
    """
    name = f"{path.resolve().parent.name}/{path.name}"
    with _text_of(path) as text:
        if text.lstrip().lower().startswith("%%matrixmarket"):
            return _matrix(name, text)
        heads, tails, relations = _columns(text, columns)
    nodes, num_nodes = _number(heads + tails)
    src, dst = np.split(nodes, 2)
    if relations is None:
        return Dataset(name, src, dst, num_nodes, num_nodes)
    types, num_types = _number(relations)
    return with_inverses(name, src, dst, num_nodes, types, num_types)


def _matrix(name: str, text: str) -> Dataset:
    matrix = scipy.sparse.coo_array(scipy.io.mmread(io.StringIO(text.lstrip())))
    rows, columns = matrix.shape
    return Dataset(name, matrix.col.astype(np.int64), matrix.row.astype(np.int64), columns, rows)


def _is_number(field: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", field) is not None


def _is_numeric(rows: Rows, column: int) -> bool:
    return all(_is_number(row[column]) for row in rows[:1000])


def _number(labels: list[str]) -> tuple[np.ndarray, int]:
    """Consecutive ids in the labels' order, shortest first, which for numbers is their own."""
    distinct = sorted(set(labels), key=lambda label: (len(label), label))
    ids = {label: position for position, label in enumerate(distinct)}
    return np.array([ids[label] for label in labels], np.int64), len(distinct)


def _as_numbers(labels: list[str]) -> list[str]:
    """If the labels are mostly numbers, all must be, and 3.0e1 is the same node as 30."""
    others = {label for label in set(labels) if not (label.isascii() and label.isdigit())}
    words = sorted(label for label in others if not _is_number(label))
    if not others or 2 * len(words) > len(set(labels)):
        return labels
    if words:
        raise ValueError(f"most nodes are numbers, but one is {words[0]!r}")
    values = {label: decimal.Decimal(label.replace(",", ".")) for label in others}
    whole = {
        label: f"{v.normalize():f}" for label, v in values.items() if abs(v) < 1e20 and v % 1 == 0
    }
    return [whole.get(label, label) for label in labels]


def _split(lines: list[str]) -> Rows:
    sample = lines[-100:]
    fits = (s for s in "\t;,|" if sum(s in line for line in sample) * 2 >= len(sample))
    separator = next(fits, " ")
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [[field.strip() for field in row] for row in reader]
    if len(rows) != len(lines):
        raise ValueError("a quotation mark is never closed on its line")
    for row in rows:
        while row and not row[-1]:
            row.pop()
    return rows


def _table(text: str) -> tuple[Rows, bool]:
    """The rows that hold data or a header, and whether a line with their count came first."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(" \t\r,;")]
    lines = [(n, line) for n, line in lines if n > 1 or not line.startswith("sep=")]
    comments = [(n, line) for n, line in lines if line.lstrip()[0] in "#%"]
    lines = [(n, line) for n, line in lines if line.lstrip()[0] not in "#%"]
    if not lines:
        raise ValueError("there are no edges")
    rows = _split([line for _, line in lines])
    counted = len(rows) > 1 and rows[0] == [str(len(rows) - 1)]
    if counted:
        lines, rows = lines[1:], rows[1:]
    width = len(rows[len(rows) // 2])
    for (n, line), row in zip(lines, rows, strict=True):
        if len(row) < 2 or len(row) != width >= 2:
            raise ValueError(f"line {n} has {len(row)} fields, not {max(width, 2)}: {line[:80]!r}")
    # Among numbers, only a spreadsheet's error, such as #N/A, could be meant as a value.
    suspect = r"\s*#[A-Z]{1,5}[/!?]" if _is_numeric(rows[1:], 0) else r"\s*[#%]\S"
    for n, line in comments:
        if n > lines[0][0] and re.match(suspect, line) and len(_split([line])[0]) == width:
            raise ValueError(f"line {n} could be a comment or an edge: {line[:80]!r}")
    return rows, counted


def _role(title: str) -> str:
    word = re.sub(r"[^a-z0-9]", "", title.lower())
    return _ROLE_OF.get(word) or _ROLE_OF.get(word.removesuffix("id"), "")


def _guess_roles(rows: Rows, counted: bool) -> list[str]:
    width = len(rows[0])
    if width == 2:
        return ["head", "tail"]
    if width == 3 and counted:  # OpenKE's layout.
        return ["head", "tail", "relation"]
    if width == 3 and not _is_numeric(rows, 1) and _is_numeric(rows, 0) == _is_numeric(rows, 2):
        return ["head", "relation", "tail"]
    if width == 3 and _is_numeric(rows, 2) and not all(row[2].isdigit() for row in rows):
        return ["head", "tail", "weight"]
    raise ValueError(
        f"cannot tell what the {width} columns of {rows[0]} mean; name them, as in "
        "--columns head,relation,tail or --columns head,tail,weight"
    )


def _columns(text: str, columns: str | None) -> tuple[list[str], list[str], list[str] | None]:
    rows, counted = _table(text)
    first = rows[0]
    roles = [_role(title) for title in first]
    is_titled = "head" in roles and "tail" in roles
    if is_titled or (len(rows) > 1 and not _is_number(first[0]) and _is_numeric(rows[1:], 0)):
        rows = rows[1:]
    if not rows:
        raise ValueError("there are no edges")
    if columns is not None:
        roles = [_role(title) for title in columns.split(",")]
        if len(roles) != len(first) or roles.count("head") != 1 or roles.count("tail") != 1:
            raise ValueError(f"--columns must name all {len(first)} columns, one head and one tail")
    elif not is_titled:
        roles = _guess_roles(rows, counted)

    def column(role: str) -> list[str]:
        position = roles.index(role)
        values = [row[position] for row in rows]
        if "" in values:
            raise ValueError(f"the {role} of {rows[values.index('')]} is empty")
        return values

    if "relation" in roles:
        return column("head"), column("tail"), column("relation")
    nodes = _as_numbers(column("head") + column("tail"))
    return nodes[: len(rows)], nodes[len(rows) :], None
