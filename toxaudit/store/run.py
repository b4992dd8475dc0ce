"""Reading a run. Nothing here takes a lock, writes, or unpickles."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow.parquet import read_schema

from toxaudit.data.groups import Groups
from toxaudit.errors import UserError, unknown, validated
from toxaudit.files import digest, file_hash
from toxaudit.store.manifest import FORMAT, Fit, Manifest, ModelEntry

MANIFEST = "run.json"
SCORES = "scores.parquet"


class DamagedRun(UserError):
    """One of a run's files cannot be read."""


def weights_fingerprint(folder: Path) -> str:
    """Of the files that decide a model's scores. A library may rewrite the others when it saves them again."""
    paths = sorted([*folder.glob("*.safetensors"), *folder.glob("reading.json"), *folder.glob("vocabulary.json")])
    return f"weights:{digest([file_hash(path) for path in paths])}"


class Run:
    """A run as it stood when opened. Tables load on first use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        self.manifest = self._read_manifest()
        self.models = {model.name: model for model in self.manifest.models}
        self._scores: dict[str, np.ndarray] = {}
        self._fingerprints: dict[str, str] = {}

    @cached_property
    def version(self) -> str:
        """Changes whenever anything in the run does."""
        return digest(str(self.path.resolve()), self.manifest.model_dump())

    @cached_property
    def rows(self) -> pd.DataFrame:
        return self._table("rows.parquet")

    @cached_property
    def text(self) -> pd.Series:
        if not self.manifest.has_text:
            raise UserError(f"Run '{self.name}' has no comment text. Import it again with --text-column.")
        return self._table("text.parquet")["text"]

    @cached_property
    def extra(self) -> pd.DataFrame:
        """The columns that had no role, as typed."""
        return self._table("extra.parquet") if (self.path / "extra.parquet").exists() else pd.DataFrame()

    @property
    def extra_names(self) -> list[str]:
        path = self.path / "extra.parquet"
        try:
            return read_schema(path).names if path.exists() else []
        except (OSError, ValueError):
            raise self.damaged(path.name, "it is cut short or altered") from None

    @cached_property
    def groups(self) -> Groups:
        if not self.manifest.group_names:
            return Groups(pd.DataFrame(index=range(self.manifest.rows)))
        return Groups(self._table(f"groups/{self.manifest.groups_key}.parquet"), self.manifest.group_terms)

    def model(self, name: str) -> ModelEntry:
        if name not in self.models:
            raise unknown("model", name, self.models)
        return self.models[name]

    def folder(self, key: str) -> Path:
        return self.path / "models" / key

    def scores(self, fit: Fit) -> np.ndarray:
        """One score for each row of the run, NaN where there is none."""
        if fit.key not in self._scores:
            self._scores[fit.key] = self._table(f"models/{fit.key}/{SCORES}")["score"].to_numpy()
        return self._scores[fit.key]

    def fingerprint(self, name: str) -> str:
        """Of the model's weights, in any run; or, where there are none, of its scores in this one."""
        if name not in self._fingerprints:
            entry = self.model(name)
            if entry.origin == "imported":
                self._fingerprints[name] = f"scores:{digest(entry.kind, self.scores(entry.fits[0]).tobytes())}"
            else:
                self._fingerprints[name] = weights_fingerprint(self.folder(entry.fits[0].key))
        return self._fingerprints[name]

    def damaged(self, file: str, reason: object) -> DamagedRun:
        return DamagedRun(
            f"Run '{self.name}' is damaged: {file} cannot be read ({reason}). "
            f"Restore it from a copy, or remove it with: toxaudit runs {self.name} --remove"
        )

    def _table(self, file: str) -> pd.DataFrame:
        try:
            table = pd.read_parquet(self.path / file, page_checksum_verification=True)
        except FileNotFoundError:
            raise self.damaged(file, "it is missing") from None
        except (OSError, ValueError):
            raise self.damaged(file, "it is cut short or altered") from None
        if len(table) != self.manifest.rows:
            raise self.damaged(file, f"it has {len(table):,} rows, not {self.manifest.rows:,}")
        return table

    def _read_manifest(self) -> Manifest:
        try:
            content = json.loads((self.path / MANIFEST).read_bytes())
            if content["format"] <= FORMAT:
                return validated(Manifest, content, "bad entry")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self.damaged(MANIFEST, error) from None
        raise UserError(
            f"Run '{self.name}' is in format {content['format']}, and this toxaudit reads up to "
            f"format {FORMAT}. Upgrade to a newer toxaudit to open it."
        )
