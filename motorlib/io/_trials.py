"""A user's table as the trial table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from motorlib._checks import check_choice
from motorlib.io._cells import to_numbers
from motorlib.io._files import FilePath, check_size, reading, warn
from motorlib.io._tables import read_cells

# Names that probably mean a column of the trial table. They earn a warning, never a guess.
_LOOKALIKES = {
    "subject": r"subj|participant|person|^(id|sn|pp|ppid|sub)$",
    "task": r"^(cond|session)",
    "direction": r"^(target|tgt)(_?(angle|dir\w*|deg))?$",
    "perturbation": r"^(rot|pert|distortion)",
    "vision": r"feedback|cursor_?(on|vis)|visible|^fb",
    "clamp": r"clamp",
}


def read_trials(
    path: FilePath,
    columns: Mapping[str, str | None] | None = None,
    *,
    wide: Literal["hand", "error"] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read an adaptation study as a checked trial table, ready for `motorlib.learning.fit`.

    Parameters
    ----------
    path
        Any file that `read_table` reads.
    columns
        From the file's names to the trial table's, such as ``{"SN": "subject"}``. None drops a
        column. Letter case and spaces do not matter, here or in the file.
    wide
        For a table with a column a person: what those columns hold. Every column that is not
        one of the trial table's is then a person, named by its heading.
    **options
        As in `read_table`.

    Returns
    -------
    pandas.DataFrame
        As from `motorlib.learning.check_trials`, with the file's other columns kept. Subjects
        and tasks stay as they were written: ``007`` and ``NA`` are names.
    """
    from motorlib.learning.table import BLOCK, COLUMNS, check_trials  # here: it loads numba

    with reading(path) as file:
        cells = read_cells(file, **options)
        names = _new_names(list(cells.table), columns or {}, COLUMNS)
        others = [new for new in names.values() if new not in COLUMNS]
        read = {}
        for old, new in names.items():
            if new in BLOCK:
                read[new] = _labels(cells.table[old])
            elif new in ("exposure", "vision") or (new in others and not wide):
                read[new] = cells.natural(old)
            else:
                read[new] = to_numbers(cells.table[old], cells.decimal)
        table = pd.DataFrame(read)
        if wide:
            table = _lengthen(file, table, others, wide)
        try:
            trials = check_trials(table)
        except ValueError as error:
            message = str(error).replace("at index", "in row")
            raise ValueError(f"{message}\nTo rename a column, pass columns={{old: new}}.") from None
        for role in (role for role in _LOOKALIKES if role not in table):
            for name in (name for name in others if re.search(_LOOKALIKES[role], _key(name))):
                cure = f"columns={{{name!r}: {role!r}}}, or {{{name!r}: None}} if it is not"
                warn(file, f"is {name!r} the {role}? Pass {cure}.")
    return trials


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).casefold().strip())


def _new_names(
    present: list[str], columns: Mapping[str, str | None], known: list[str]
) -> dict[str, str]:
    """Return the new name of each column that is kept."""
    names: dict[str, str | None] = {name: name for name in present}
    for old, new in columns.items():
        found = [old] if old in present else [n for n in present if _key(n) == _key(str(old))]
        if len(found) != 1:
            raise ValueError(
                f"columns= names {old!r}, but the file's columns are {present}. "
                "Write it as {the file's name: the trial table's name}."
            )
        names[found[0]] = new
    kept = {old: _key(new) if _key(new) in known else new for old, new in names.items() if new}
    for new, count in Counter(kept.values()).items():
        if count > 1:
            rivals = [old for old in kept if kept[old] == new]
            raise ValueError(
                f"the columns {rivals} would all be {new!r}. "
                f"Drop one, as with columns={{{rivals[-1]!r}: None}}."
            )
    return kept


def _labels(column: pd.Series) -> pd.Series:
    """Keep labels as text, unless all are whole numbers that would be written the same again."""
    if pd.api.types.is_float_dtype(column) and (column % 1 == 0).all():
        return column.astype("int64")
    text = {x: unicodedata.normalize("NFC", str(x).strip()) for x in column.dropna().unique()}
    spellings: dict[str, str] = {}
    for value, label in text.items():
        if label.casefold() in ("total", "sum", "mean", "average") and (column == value).sum() == 1:
            raise ValueError(f"row {(column == value).idxmax()} is a {label!r} row. Delete it.")
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise ValueError(
                f"row {(column == value).idxmax()} has {label!r} in column {column.name!r}, and "
                f"earlier rows have {other!r}. Spell them alike, or make them differ by more."
            )
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in text.values())
    labels = {value: int(label) if whole else label or None for value, label in text.items()}
    return pd.Series([labels.get(value) for value in column.tolist()], column.index)


def _lengthen(path: Path, table: pd.DataFrame, people: list[str], measure: str) -> pd.DataFrame:
    check_choice("wide", measure, ["hand", "error"])
    if not people or {"subject", "hand", "error"} & set(table):
        raise ValueError(
            f"with wide=, each person has a column and none is 'subject', 'hand' or 'error', "
            f"but the columns are {list(table)}. Leave out wide=, or drop some with columns=."
        )
    stems = [re.sub(r"\d+", "", name).casefold() for name in people]
    counts = Counter(stems)
    odd = [name for name, stem in zip(people, stems, strict=True) if counts[stem] == 1]
    if odd and len(odd) < len(people):
        warn(path, f"{odd} are read as people. Rename or drop any that are not, with columns=.")
    shared = [name for name in table if name not in people]
    check_size(len(table) * len(people) * (len(shared) + 2))
    long = table.melt(shared, people, "subject", measure, ignore_index=False)
    return long.assign(subject=_labels(long["subject"]).to_numpy())
