"""A run that has no folder."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from toxaudit.data.dataset import Dataset
from toxaudit.files import digest
from toxaudit.metrics.calibration import ScoreKind
from toxaudit.store.manifest import Fit, ModelEntry, new_manifest
from toxaudit.store.run import Run


class MemoryRun(Run):
    """Its tables are set here, so it never reads a file. It has imported scores alone, and so no model's files."""

    def __init__(self, dataset: Dataset, scores: Mapping[str, np.ndarray], kinds: Mapping[str, ScoreKind]) -> None:
        self.name = dataset.source
        self.rows, self.groups, self.extra = dataset.rows, dataset.groups, pd.DataFrame()
        if dataset.text is not None:
            self.text = dataset.text
        self.models, self._scores, self._fingerprints = {}, {}, {}
        for name, values in scores.items():
            key = digest(name, kinds[name], values.tobytes())
            fit = Fit(key=key, folders=[key])
            self.models[name] = ModelEntry(name=name, origin="imported", kind=kinds[name], fits=[fit])
            self._scores[fit.key] = values
        self.manifest = new_manifest(dataset).model_copy(update={"models": list(self.models.values())})
