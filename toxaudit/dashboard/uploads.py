"""Uploaded files, read by the same code as files on the command line."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from toxaudit.data.formats import workbooks
from toxaudit.data.formats.source import ReadOptions
from toxaudit.data.tables import TableFile


@contextmanager
def on_disk(name: str, content: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / Path(name).name
        path.write_bytes(content)
        yield path


@st.cache_resource(
    max_entries=2,
    scope="session",
    show_spinner="Reading the file",
    hash_funcs={UploadedFile: lambda file: file.file_id},
)
def uploaded_table(upload: UploadedFile, options: ReadOptions) -> pd.DataFrame:
    with on_disk(upload.name, upload.getvalue()) as path:
        return TableFile(path, options).read()


def uploaded_sheets(upload: UploadedFile) -> list[str]:
    """None unless it is a workbook."""
    is_workbook = Path(upload.name).suffix.lower() in workbooks.FORMAT.suffixes
    return workbooks.sheet_names(io.BytesIO(upload.getvalue())) if is_workbook else []
