"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from toxaudit.data import limits
from toxaudit.data.formats.delimited import chunks_of
from toxaudit.data.formats.source import Format, Source
from toxaudit.errors import UserError, listed


def read(source: Source) -> Iterator[pd.DataFrame]:
    file, name, sheet, rows = source.file, source.name, source.sheet, source.rows
    try:
        if zipfile.is_zipfile(file):
            _check_workbook_size(zipfile.ZipFile(file), name)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = {each: book.get_sheet_by_name(each) for each in book.sheet_names if sheet in (None, each)}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(f"{name} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    filled = [each for each in sheets.values() if each.height > 1]
    if len(filled) > 1 or not sheets:
        raise UserError(f"Say which sheet of {name} to read with --sheet: {listed(book.sheet_names)}.")
    cells = filled[0].to_python(skip_empty_area=False) if filled else []
    return chunks_of(((number, list(map(_sheet_text, row))) for number, row in enumerate(cells, start=1)), name, rows)


def sheet_names(file: BinaryIO) -> list[str]:
    """None of a file that is no workbook; reading it will say so."""
    try:
        return CalamineWorkbook.from_filelike(file).sheet_names
    except CalamineError:
        return []


def _check_workbook_size(archive: zipfile.ZipFile, name: str) -> None:
    limits.check(sum(part.file_size for part in archive.infolist()), limits.BYTES, name, "bytes when unpacked")
    for part in archive.namelist():
        with archive.open(part) as file:
            extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
        if extent:  # the reader allocates every cell up to the last one used
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(extent[1])))
            limits.check(width * int(extent[2]), limits.SHEET_CELLS, name, "cells in a sheet")


def _sheet_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


FORMAT = Format((".xlsx", ".xlsm", ".xls", ".ods"), read, is_text=False, streams=False)
