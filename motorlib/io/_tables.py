"""Tables from text, Excel, Parquet and MATLAB files."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import pandas as pd

from motorlib._checks import check_choice
from motorlib._extras import require
from motorlib.io import _files
from motorlib.io._cells import Header, find_decimal, find_separator, to_columns, to_natural
from motorlib.io._files import FilePath, check_size, decoding, read_text, reading, split
from motorlib.io._matlab import read_matlab

TEXT, EXCEL = (".csv", ".tsv", ".txt", ".dat"), (".xlsx", ".xlsm")
TABLES = (*TEXT, *EXCEL, ".parquet", ".mat")


class Cells(NamedTuple):
    """A table as the file holds it, indexed by the file's own row numbers."""

    path: Path
    table: pd.DataFrame
    decimal: str = "."
    typed: bool = True

    def natural(self, name: str) -> pd.Series:
        """Return a column in the type that its contents suggest."""
        column = self.table[name]
        return column if self.typed else to_natural(self.path, column, self.decimal)


def read_table(
    path: FilePath,
    *,
    sheet: str | None = None,
    header: Header = "find",
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet or MATLAB file.

    The separator, the decimal mark and the row of names are found from the contents. A column
    becomes numbers or flags only if all of it is; codes such as ``007`` stay text.

    Parameters
    ----------
    path
        The file. Its ending gives the format.
    sheet
        The worksheet or MATLAB variable to read, if the file has several.
    header
        The row that holds the names, counted from 1, or None if there are no names.
    decimal
        ``"."`` or ``","``, for a file that leaves it in doubt.
    encoding
        That of a text file.

    Returns
    -------
    pandas.DataFrame
        Any title rows above the names are kept in ``attrs["title"]``.

    Raises
    ------
    ValueError
        If the file is damaged, too large or ambiguous. The message gives the place and the cure.
    """
    with reading(path) as file:
        cells = read_cells(file, sheet=sheet, header=header, decimal=decimal, encoding=encoding)
        table = pd.DataFrame({name: cells.natural(name) for name in cells.table})
    table.attrs = cells.table.attrs
    return table.reset_index(drop=True)


def read_cells(
    path: Path,
    *,
    sheet: str | None = None,
    header: Header = "find",
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Cells:
    """Read any table, without yet deciding what its text means."""
    check_choice("decimal", decimal, [".", ",", None])
    suffix, usual = path.suffix.lower(), "."
    if suffix in TEXT:
        text = read_text(path, encoding)
        separator = find_separator(text)
        check_size(text.count("\n") + (text.count(separator) if separator != " " else 0))
        usual = "," if separator == ";" else "."
        table = to_columns(path, split(text.removeprefix(f"sep={separator}"), separator), header)
    elif suffix in EXCEL:
        table = to_columns(path, _excel_rows(path, sheet, decimal or "."), header)
    elif suffix in TABLES:
        table = read_matlab(path, sheet) if suffix == ".mat" else _read_parquet(path)
        if table.empty:
            raise ValueError("its table has no data. Export it again.")
        table = table.rename(columns=lambda name: str(name).strip())
        return Cells(path, table.set_axis(range(1, len(table) + 1)), decimal or ".")
    else:
        raise ValueError(
            f"tables are read from {', '.join(TABLES)} files. Save it as one of these, "
            "or use read_motion for C3D and OpenSim files."
        )
    return Cells(path, table, decimal or find_decimal(table, usual), typed=False)


def _read_parquet(path: Path) -> pd.DataFrame:
    require("pyarrow", "io")
    from pyarrow import parquet

    with decoding("a Parquet file"):
        size = parquet.read_metadata(path)
    check_size(size.num_rows * size.num_columns)
    with decoding("a Parquet file"):
        table = pd.read_parquet(path)
    return table.reset_index() if any(table.index.names) else table


def _excel_rows(path: Path, sheet: str | None, decimal: str) -> list[tuple[int, list[str]]]:
    """Return a worksheet as text, so that it takes the same path as a CSV file."""
    openpyxl = require("openpyxl", "io")
    with decoding("an Excel workbook"), ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_size(unpacked, "bytes once unpacked", _files.MAX_BYTES)

    def filled(title: str | None, computed: bool) -> Iterator[Any]:
        with (
            decoding("an Excel workbook"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=computed)) as book,
        ):
            for page in book.worksheets:
                page.reset_dimensions()  # the stated size is often wrong
                for row in page.rows if title in (None, page.title) else []:
                    cells = [
                        cell for cell in row if cell.value is not None or cell.data_type != "n"
                    ]
                    yield from cells
                    if cells and title is None:
                        break

    titles = list(dict.fromkeys(cell.parent.title for cell in filled(None, False)))
    if not titles:
        return []
    if sheet not in titles and (sheet is not None or len(titles) > 1):
        raise ValueError(f"the sheets with data are {titles}. Pass one as sheet=.")
    cells = list(filled(sheet or titles[0], False))
    if formulas := [cell.coordinate for cell in cells if cell.data_type == "f"]:
        cells = list(filled(sheet or titles[0], True))
        known = {cell.coordinate for cell in cells}
        if lost := [place for place in formulas if place not in known]:
            raise ValueError(f"the formula in {lost[0]} has no value. Open and save it in Excel.")
    rows: dict[int, dict[int, str]] = {}
    for cell in cells:
        text = "" if cell.value is None else str(cell.value).strip()
        if text:
            text = text.replace(".", decimal) if isinstance(cell.value, float) else text
            rows.setdefault(cell.row, {})[cell.column] = text
    used = sorted(set().union(*rows.values()))
    check_size(len(rows) * len(used))
    return [(line, [row.get(column, "") for column in used]) for line, row in rows.items()]
