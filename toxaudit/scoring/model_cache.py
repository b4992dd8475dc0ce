"""The models that are in memory. The least recently used go first when the bound is reached."""

import os
import threading
from collections import OrderedDict
from pathlib import Path

from safetensors import SafetensorError

from toxaudit.errors import UserError
from toxaudit.scoring.scorer import Scorer, load_scorer
from toxaudit.store.run import Run

DEFAULT_MEGABYTES = 2000

_loaded: OrderedDict[Path, tuple[Scorer, int]] = OrderedDict()
_lock = threading.Lock()


def is_runnable(run: Run, model: str) -> bool:
    return run.model(model).origin != "imported"


def scorer_of(run: Run, model: str) -> Scorer:
    folder = run.folder(run.model(model).fits[0].key).resolve()
    with _lock:
        if folder not in _loaded:
            size = sum(path.stat().st_size for path in folder.glob("*"))
            bound = 1e6 * float(os.environ.get("TOXAUDIT_MODEL_MEGABYTES", DEFAULT_MEGABYTES))
            while _loaded and size + sum(held for _, held in _loaded.values()) > bound:
                _loaded.popitem(last=False)
            try:
                _loaded[folder] = load_scorer(folder), size
            except UserError:
                raise
            except (OSError, ValueError, KeyError, SafetensorError) as error:
                raise run.damaged(f"the model {model}", error) from None
        _loaded.move_to_end(folder)
        return _loaded[folder][0]
