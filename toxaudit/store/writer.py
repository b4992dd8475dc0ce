"""Changing a run. Files are written whole under new names, then committed by replacing the manifest."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from toxaudit.data.dataset import Dataset
from toxaudit.data.groups import Groups
from toxaudit.files import STAGING_PREFIX, remove, staged
from toxaudit.store.manifest import Manifest, ModelEntry, new_manifest
from toxaudit.store.run import MANIFEST, SCORES, Run


class RunWriter:
    """Get one from `Workspace.writing`, which holds the run's lock."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def run(self) -> Run:
        return Run(self.path)

    @classmethod
    def create(cls, path: Path, dataset: Dataset) -> "RunWriter":
        path.mkdir()
        _write_table(dataset.rows, path / "rows.parquet")
        if dataset.text is not None:
            _write_table(dataset.text.to_frame("text"), path / "text.parquet")
        if not dataset.extra.empty:
            _write_table(dataset.extra, path / "extra.parquet")
        writer = cls(path)
        writer._store_groups(dataset.groups)
        writer._commit(new_manifest(dataset))
        return writer

    def add_groups(self, groups: Groups) -> None:
        self.set_groups(self.run.groups.plus(groups))

    def set_groups(self, groups: Groups) -> None:
        self._store_groups(groups)
        listing = {"groups_key": groups.key, "group_names": groups.names, "group_terms": groups.terms}
        self._commit(self.run.manifest.model_copy(update=listing))

    @contextmanager
    def new_folder(self, key: str) -> Iterator[Path]:
        """A folder for one fit's files. It appears whole or not at all, and counts once a model lists it."""
        target = self.path / "models" / key
        with staged(target) as staging:
            staging.mkdir()
            yield staging
            remove(target)

    def snapshot_path(self, key: str) -> Path:
        return self.path / "checkpoints" / f"{key}.safetensors"

    def set_models(self, *entries: ModelEntry) -> None:
        """Add these models, or replace those of the same names."""
        run = self.run
        models = run.models | {entry.name: entry for entry in entries}
        self._commit(run.manifest.model_copy(update={"models": list(models.values())}))

    def remove_model(self, name: str) -> None:
        manifest = self.run.manifest
        self._commit(manifest.model_copy(update={"models": [each for each in manifest.models if each.name != name]}))

    def _store_groups(self, groups: Groups) -> None:
        with staged(self.path / "groups" / f"{groups.key}.parquet") as staging:
            _write_table(groups.members, staging)

    def _commit(self, manifest: Manifest) -> None:
        with staged(self.path / MANIFEST) as staging:
            staging.write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        fits = {fit.key for model in manifest.models for fit in model.fits}
        superseded = [path for path in self.path.glob("models/*") if path.name not in fits]
        superseded += [path for path in self.path.glob("groups/*") if path.stem != manifest.groups_key]
        finished = [self.snapshot_path(key) for key in fits]
        abandoned = self.path.glob(f"checkpoints/{STAGING_PREFIX}*")
        for path in (*superseded, *finished, *abandoned):
            remove(path)


def write_scores(folder: Path, scores: np.ndarray) -> None:
    _write_table(pd.DataFrame({"score": scores.astype("float64")}), folder / SCORES)


def _write_table(table: pd.DataFrame, path: Path) -> None:
    table.to_parquet(path, index=False, write_page_checksum=True)
