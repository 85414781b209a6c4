"""OpenSim's text formats: TRC for markers, MOT and STO for everything else."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np
import pandas as pd

from motorlib.io._cells import to_numbers
from motorlib.io._files import Rows, check_frames, check_size, numbered, split, warn
from motorlib.io._units import from_points, length_unit

# A MOT file says that its angles are in degrees, but not which columns are angles.
_NOT_ANGLE = re.compile(
    r"(?i:_[tvp][xyz]\d*(\b|_)|trans(l|\b|_)|force|torque|moment|power|activation|excitation"
    r"|length|fiber|reserve|residual)|_[XYZ]$"
)
_ANGLE = re.compile(
    r"(?i:angle|flex|exten|add|abd|rot|tilt|list|obliq|bend|pro_?sup|dev|elv|elev|version"
    r"|pitch|roll|yaw|_r[xyz]\b)|_O[xyz]$|_(FE|LB|AR)$"
)


def read_trc(path: Path, text: str, unit: str | None) -> pd.DataFrame:
    """Read markers. The names and the rows count, since the header's numbers are often stale."""
    start = re.search(r"^\W*DataRate\b[ \"]*([\t,;])", text, re.M | re.I)
    rows = split(text, start[1] if start else "\t")
    rows = dropwhile(lambda row: row[1][0].lower() != "datarate", rows)
    head = [row for _, row in islice(rows, 4)]
    if len(head) < 4 or head[3][0] or not head[2][0].lower().startswith("frame"):
        raise ValueError(
            "a TRC file starts with five tab-separated rows: PathFileType, DataRate, their values, "
            "Frame# with the marker names, and X1 Y1 Z1. Export it again."
        )
    settings = dict(zip(map(str.lower, head[0]), head[1], strict=False))
    labels = head[2][2:]
    while labels and not labels[-1]:
        labels.pop()
    spaced = not any(labels[1::3] + labels[2::3])
    labels = labels[::3] if spaced else list(filter(None, labels))
    names = ["Frame#", "Time", *(f"{label}_{axis}" for label in labels for axis in "xyz")]
    values = _numbers(path, text, rows, names, _count(settings.get("numframes")), padded=True)
    frames, time = values[:, 0], values[:, 1]
    rate = re.fullmatch(r"\d*[1-9]\d*([.,]\d*)?", settings.get("datarate", ""))
    # Times are printed to the millisecond, which is too coarse to differentiate by.
    if rate and np.isfinite(time).all():
        step = 1 / float(rate[0].replace(",", "."))
        exact = time[0] + (frames - frames[0]) * step
        if np.abs(exact - time).max() < step / 2 + 1e-3:
            time = exact
        else:
            warn(path, f"its times disagree with its DataRate of {rate[0]}; the times are used.")
    points = values[:, 2:].reshape(len(values), len(labels), 3)
    unit = length_unit(unit or settings.get("units", ""))
    return from_points(time, points, labels, [unit] * len(labels))


def read_storage(path: Path, text: str, find_angles: bool) -> pd.DataFrame:
    """Read a MOT or STO file, and list the columns that are in degrees in its attrs."""
    end = re.search(r"^\W*endheader\b.*\n", text, re.M | re.I)
    if not end:
        raise ValueError("the line 'endheader' is missing. Export the file from OpenSim again.")
    head, body = text[: end.end()], text[end.end() :]
    first = body.lstrip().partition("\n")[0]
    separator = next((mark for mark in "\t;," if mark in first), " ")
    if separator == "\t" and re.search(r"^ *[-\d.]+ +[-\d.]+ +[-\d.]", body[:100_000], re.M):
        separator = " "
    rows = split("\n" * head.count("\n") + body, separator)
    names = list(filter(None, next(rows, (0, []))[1]))
    if len(names) < 2 or names[0].lower() != "time":
        raise ValueError("the row after 'endheader' must name the columns, starting with 'time'.")
    claimed = re.search(r"^\W*(?:nRows|datarows)\W+(\d+)", head, re.M | re.I)
    values = _numbers(path, text, rows, names, _count(claimed and claimed[1]), padded=False)
    table = pd.DataFrame(values[:, 1:], values[:, 0], numbered(names[1:]))
    angles = _in_degrees(table, head) if find_angles else []
    table.attrs["units"] = {name: "deg" for name in angles}
    return table


def _in_degrees(table: pd.DataFrame, head: str) -> list[str]:
    angles = [name for name in table if not _NOT_ANGLE.search(name)]
    stated = re.search(r"inDegrees\W+(\w+)", head, re.I) or re.search(r"Angles are in (\w+)", head)
    answer = stated[1].lower() if stated else ""
    if answer in ("no", "false", "radians"):
        return []
    known = [name for name in angles if _ANGLE.search(name)]
    cure = "Pass the columns that are in degrees as in_degrees=[...], or [] if there are none."
    if answer not in ("yes", "true", "degrees"):
        if known:
            raise ValueError(f"its header has no inDegrees=yes or no for {known[0]!r}. {cure}")
        return []
    if unknown := [name for name in angles if name not in known]:
        raise ValueError(f"its angles are in degrees, but are {unknown} angles? {cure}")

    def coupled_in_radians(name: str) -> bool:
        """Tell whether a patella's angle, which copies the knee's, was left in radians."""
        knee = name.removesuffix("_beta")
        if knee == name or knee not in table:
            return False
        return bool(np.allclose(table[name], np.radians(table[knee]), atol=1e-3, equal_nan=True))

    return [name for name in angles if not coupled_in_radians(name)]


def _count(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None


def _numbers(
    path: Path, text: str, rows: Rows, names: list[str], claimed: int | None, padded: bool
) -> np.ndarray:
    """Convert one row at a time. `padded` lets a row stop after its last visible marker."""
    width, unfinished = len(names), text.count("\n") + 1

    def converted() -> Iterator[np.ndarray]:
        for count, (line, row) in enumerate(rows, 1):
            check_size(count * width)
            if line == unfinished and (count < (claimed or 0) or len(row) < width):
                warn(path, f"the file stops within line {line}, which is left out.")
                return
            if any(row[width:]) or (len(row) < width and not padded):
                raise ValueError(
                    f"line {line} has {len(row)} cells for {width} named columns. "
                    "Mend the line or the names, or export the file again."
                )
            if "." not in "".join(row):
                row = [cell.replace(",", ".") for cell in row]
            row = [cell or "nan" for cell in row[:width]] + ["nan"] * (width - len(row))
            try:
                yield np.fromiter(map(float, row), float, width)
            except ValueError:
                cells = (pd.Series([c], [line], name=n) for c, n in zip(row, names, strict=True))
                yield np.array([to_numbers(cell, ".").item() for cell in cells])

    values = np.array(list(converted()))
    check_frames(path, len(values), claimed)
    return values
