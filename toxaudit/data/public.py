"""Public data sets, downloaded once. Only a complete table reaches the cache."""

import io
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from toxaudit.data.behaviour_cases import read_cases
from toxaudit.data.tables import read_table
from toxaudit.errors import UserError
from toxaudit.files import cache_folder, staged

JIGSAW_REPOSITORY = "james-burton/jigsaw_unintended_bias100K"
STORMFRONT_ARCHIVE = (
    "https://github.com/Vicomtech/hate-speech-dataset/archive/b802137e8314c38a8d4faa965f9908d6c8e7a84d.zip"
)
HATECHECK_CASES = (
    "https://raw.githubusercontent.com/paul-rottger/hatecheck-data/"
    "d84302298ceeb34f4b0dde2d8a1f4932c2caa612/test_suite_cases.csv"
)


def _download(url: str, scratch: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    # The commit in the address pins the content. GitHub does not promise its archives a stable hash.
    return Path(pooch.retrieve(url, known_hash=None, path=scratch))


def _hatecheck(scratch: Path) -> pd.DataFrame:
    table = read_table(_download(HATECHECK_CASES, scratch))
    read_cases(table)  # so that an error page is never cached
    return table


def _jigsaw(scratch: Path) -> pd.DataFrame:
    from huggingface_hub import snapshot_download

    folder = snapshot_download(
        JIGSAW_REPOSITORY, repo_type="dataset", allow_patterns="data/*.parquet", cache_dir=scratch
    )
    parts = sorted(Path(folder).glob("data/*.parquet"))
    if not parts:
        raise ValueError("the repository has no Parquet files under data/")
    table = pd.concat(map(read_table, parts), ignore_index=True)
    return table.drop(columns="__index_level_0__", errors="ignore")


def _stormfront(scratch: Path) -> pd.DataFrame:
    with zipfile.ZipFile(_download(STORMFRONT_ARCHIVE, scratch)) as archive:
        root = archive.namelist()[0].split("/")[0]
        metadata = io.BytesIO(archive.read(f"{root}/annotations_metadata.csv"))
        table = pd.read_csv(metadata, dtype="str", keep_default_na=False)
        texts = [archive.read(f"{root}/all_files/{name}.txt").decode().strip() for name in table["file_id"]]
    return table.assign(text=texts)


PUBLIC_SETS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "jigsaw": _jigsaw,
    "stormfront": _stormfront,
    "hatecheck": _hatecheck,
}


def public_table(name: str) -> pd.DataFrame:
    cache = cache_folder()
    path = cache / f"{name}.parquet"
    if not path.exists():
        with tempfile.TemporaryDirectory() as scratch:
            try:
                table = PUBLIC_SETS[name](Path(scratch))
            except Exception as error:  # each download library has its own family of errors
                reason = " ".join(str(error.__cause__ or error).split()) or type(error).__name__
                raise UserError(
                    f"Could not download {name}: {reason}. Nothing was cached. "
                    "Try again, or download it yourself and give the file in place of its name."
                ) from None
        with staged(path) as staging:
            table.to_parquet(staging)
    return read_table(path)
