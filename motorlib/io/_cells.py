"""From rows of text to named columns, and from text to numbers."""

import re
from collections import Counter
from itertools import islice, zip_longest
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from motorlib.io._files import Rows, check_size, split, warn

Header = int | Literal["find"] | None

_MISSING = {"", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none", "-", "."}
_NUMBER = re.compile(r"[-+−]?((\d+([.,]\d*)?|[.,]\d+)(e[-+−]?\d+)?|inf)", re.I | re.ASCII)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_IDENTIFIER = re.compile(r"^(0\d+|\d{16,})$", re.M)
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


def find_separator(text: str) -> str:
    """Return the separator that splits most of the first rows into one number of cells."""

    def agreement(separator: str) -> int:
        widths = [len(row) for _, row in islice(split(start, separator, strict=False), 200)]
        width, count = Counter(widths).most_common(1)[0] if widths else (0, 0)
        return count if width > 1 else 0

    start = text[:120_000]
    if declared := re.match(r"sep=(.)\n", text):
        return declared[1]
    best = max("\t;,|", key=agreement)
    if agreement(best):
        return best
    # Spaces separate only where they separate numbers: one column of words is not several.
    return " " if agreement(" ") and re.search(r"\d +[-+.]?\d", start) else ","


def to_columns(path: Path, rows: Rows, header: Header) -> pd.DataFrame:
    """Return a table of text, indexed by line, with any rows above the header in its attrs."""
    lines, cells = [], []
    for line, row in rows:
        lines.append(line)
        cells.append(tuple(row))  # unlike lists, they do not keep the garbage collector busy
    if not cells:
        raise ValueError("there is no table in the file. Export or copy it again.")
    width = max(map(len, cells))
    check_size(width * len(cells))
    if header is None:
        first, names = 0, [f"column_{i + 1}" for i in range(width)]
    else:
        if header != "find" and header not in lines:
            raise ValueError(f"row {header} is blank. header= counts rows from 1.")
        first = 1 + (_find_header(lines, cells) if header == "find" else lines.index(header))
        names = [" ".join(name.split()) for name in cells[first - 1]]
    title = [" ".join(filter(None, row)) for row in cells[: max(first - 1, 0)]]
    lines, cells = lines[first:], cells[first:]
    if not cells:
        raise ValueError("there is a header but no data. Export or copy the file again.")
    if header is not None and tuple(names) in cells:
        line = lines[cells.index(tuple(names))]
        raise ValueError(f"row {line} repeats the header. Delete that row.")

    columns: dict[str, list[str]] = {}
    for i, name in zip_longest(range(width), names):
        column = [row[i] if i < len(row) else "" for row in cells]
        if not name and not any(column):
            continue
        if not name and i > 0:  # pandas and R leave only the first column unnamed
            line, value = next(pair for pair in zip(lines, column, strict=True) if pair[1])
            raise ValueError(
                f"row {line} has {value!r} in column {i + 1}, which has no name. Name the "
                "column, remove a stray separator, or pass the row of the names as header=."
            )
        if name in columns:
            raise ValueError(f"two columns are called {name!r}. Rename one.")
        columns[name or "column_1"] = column
    named = max((i + 1 for i, name in enumerate(names) if name), default=0)
    if short := [line for line, row in zip(lines, cells, strict=True) if len(row) < named]:
        warn(path, f"{len(short)} row(s), first row {short[0]}, end early; the rest is left blank.")
    table = pd.DataFrame(columns, index=lines, dtype=object)
    table.attrs = {"title": title} if title else {}
    return table


def _find_header(lines: list[int], cells: list[tuple[str, ...]]) -> int:
    """Find the first row that fills most columns: a title fills few."""
    filled = [sum(map(bool, row)) for row in cells[:200]]
    # Counting only rows of several cells keeps a long title from outvoting a short table.
    usual = np.median([n for n in filled if n > 1]) if filled[-1] > 1 else np.median(filled)
    place = next(i for i, n in enumerate(filled) if n > usual / 2)
    if all(_NUMBER.fullmatch(cell) or cell.lower() in _MISSING for cell in cells[place]):
        raise ValueError(
            f"row {lines[place]} holds numbers where names were expected. Pass header=None if "
            f"the columns have no names, or header={lines[place]} if these are their names."
        )
    return place


def find_decimal(table: pd.DataFrame, usual: str) -> str:
    """Return the decimal mark of a table of text, or refuse if it could be either."""
    other = "," if usual == "." else "."
    found: dict[str, list[tuple[str, int, str]]] = {".": [], ",": []}
    texts = {name: "".join(table[name].tolist()) for name in table}
    if not any(other in text for text in texts.values()):
        return usual
    for mark, places in found.items():
        for name in (name for name, text in texts.items() if mark in text):
            numbers = (
                (cell, line, name)
                for line, cell in table[name].items()
                if mark in cell and _NUMBER.fullmatch(cell)
            )
            for number in numbers:
                places.append(number)
                if not _THOUSANDS.fullmatch(number[0]):
                    break
    if not found[other]:
        return usual
    if found[usual] or all(_THOUSANDS.fullmatch(cell) for cell, _, _ in found[other]):
        shown = [places[0] for places in found.values() if places]
        where = " and ".join("{!r} (row {}, column {!r})".format(*place) for place in shown)
        raise ValueError(
            f"the decimal mark is unclear from {where}. Pass decimal='.' or decimal=',', "
            "and save numbers without thousands separators."
        )
    return other


def to_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """Read a column as numbers, naming the first cell that is neither a number nor missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    # Swapping the marks makes the wrong one fail, where deleting it would misread 1,234.
    table = str.maketrans({"−": "-", "_": "?"} | ({",": ".", ".": ","} if decimal == "," else {}))
    cells = column.astype(object).fillna("").tolist()
    values = "\0".join(map(str, cells)).translate(table).split("\0")
    try:
        return pd.Series(np.fromiter(map(float, values), float), column.index)
    except ValueError:
        numbers = np.full(len(values), np.nan)
    for i, (cell, value) in enumerate(zip(cells, values, strict=True)):
        if str(cell).lower() not in _MISSING:
            try:
                numbers[i] = float(value)
            except ValueError:
                raise ValueError(
                    f"row {column.index[i]} has {cell!r} in column {column.name!r}, which is not "
                    "a number. Correct it, or leave the cell empty if the value is missing."
                ) from None
    return pd.Series(numbers, column.index)


def to_natural(path: Path, column: pd.Series, decimal: str) -> pd.Series:
    """Read a column of text as numbers or flags if all of it is, and otherwise leave it text."""
    # Most columns repeat a few values, so each is read once, under the row where it first occurs.
    codes = pd.factorize(column)[0]
    distinct = column.iloc[np.unique(codes, return_index=True)[1]]
    cells = distinct.tolist()
    text, values = "\n".join(cells), [cell or None for cell in cells]
    if not _IDENTIFIER.search(text):
        try:
            numbers = to_numbers(distinct, decimal)
        except ValueError as error:
            fractions = [not cell.isdigit() and bool(_NUMBER.fullmatch(cell)) for cell in cells]
            if np.take(fractions, codes).mean() >= 0.5:
                warn(path, f"{error} The column is left as text.")
            if all(cell.lower() in _FLAGS for cell in cells):
                values = [_FLAGS[cell.lower()] for cell in cells]
        else:
            if all(cells) and re.fullmatch(r"[-+\d\n]*", text) and numbers.abs().max() < 2**53:
                values = numbers if numbers.isna().any() else numbers.astype("int64")
            elif numbers.notna().any() or set(text.lower().split()) <= {"nan"}:
                values = numbers
    return pd.Series(values).take(codes).set_axis(column.index)
