"""The rows of a table as a spreadsheet saves it: any usual separator, titles above the header."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stainqc.errors import UsageError

Row = tuple[int, dict[str, str]]
"""The line number, and the cells by the role of their column."""

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
# What spreadsheets, R and pandas write for a missing value or a broken formula.
_MISSING = re.compile(r"|[-–—?]|n/?a|nan|null|#(n/a|ref!|value!|name\?|div/0!)", re.IGNORECASE)
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"}


def read_rows(
    table: Path,
    headings: Mapping[str, Sequence[str]],
    required: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    *,
    encoding_option: str | None = None,
    column_option: str | None = None,
) -> Iterator[Row]:
    """`headings` gives the headings that each role may have, the preferred one first.

    A row has only the roles whose columns are there. The options are for errors to name, if the
    caller offers them: such as `--encoding`, and `--{role}-column`.
    """
    text = _text(table, encoding, encoding_option)
    separator, header_line, header = _find_header(text, headings, table)
    columns = _columns(header, headings)
    for role in required:
        if role not in columns:
            other = f", or name it with {column_option.format(role=role)}" if column_option else ""
            raise UsageError(
                f"{table} has no {role} column: line {header_line} has "
                f"{', '.join(header)[:200]!r}. Head it {' or '.join(headings[role][:3])}{other}."
            )
    for role, column in columns.items():
        if [_plain(cell) for cell in header].count(_plain(header[column])) > 1:
            raise UsageError(f"{table} has two {role} columns called {header[column]}. Rename one.")
    for line, cells in _records(text, separator, table):
        if line <= header_line or not any(cells) or cells == header:
            continue
        if any(cells[len(header) :]):
            raise UsageError(
                f"{table}, line {line}: there are more cells than headings. "
                f"Put quotes around a value that contains {separator!r}."
            )
        cells += [""] * (len(header) - len(cells))
        yield line, {role: cells[column] for role, column in columns.items()}


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says so: `NA`, `-`, `#N/A` and the like."""
    return bool(_MISSING.fullmatch(cell))


def _text(table: Path, encoding: str, option: str | None) -> str:
    if table.suffix.lower() in _WORKBOOKS:
        raise UsageError(f"{table} is a workbook. Save the sheet as CSV UTF-8 and give that file.")
    try:
        return table.read_text(encoding)
    except UnicodeError as error:
        other = f", or name its encoding with {option}, such as cp1252 or utf-16" if option else ""
        raise UsageError(
            f"{table} is not {encoding.removesuffix('-sig')} text. Save it as CSV UTF-8{other}."
        ) from error
    except (OSError, LookupError) as error:
        raise UsageError(f"{table} cannot be read: {error}") from error


def _records(
    text: str, separator: str, table: Path, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Unless `strict`, an open quote takes in the rest of the text without a word."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise UsageError(
            f"{table}, line {reader.line_num}: {error}. Is a quote left open on or above it?"
        ) from error


def _find_header(
    text: str, headings: Mapping[str, Sequence[str]], table: Path
) -> tuple[str, int, list[str]]:
    top = "".join(itertools.islice(io.StringIO(text), _MOST_TITLE_ROWS))
    candidates = [
        (separator, line, cells)
        for separator in _SEPARATORS
        for line, cells in _records(top, separator, table, strict=False)
    ]
    if not candidates:
        raise UsageError(f"{table} is empty.")
    return max(candidates, key=lambda row: (len(_columns(row[2], headings)), -row[1], len(row[2])))


def _columns(header: Sequence[str], headings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    plain = [_plain(cell) for cell in header]
    # A heading may end with its unit or a remark in brackets, but an exact one is preferred.
    bare = [_plain(re.sub(r"[(\[][^(\[]*[)\]]$", "", cell)) for cell in header]
    found = {
        role: [
            cells.index(name)
            for cells in (plain, bare)
            for name in map(_plain, names)
            if name in cells
        ]
        for role, names in headings.items()
    }
    return {role: columns[0] for role, columns in found.items() if columns}


def _plain(heading: str) -> str:
    """`File name`, `file_name` and `FileName` are one heading."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())
