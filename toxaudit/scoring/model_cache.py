"""The models that are in memory. The least recently used go first when the bound is reached."""

import os
import threading
from collections import OrderedDict

from safetensors import SafetensorError

from toxaudit.scoring.light_install import NoTorch
from toxaudit.scoring.scorer import Scorer, load_scorer
from toxaudit.store.run import Run

DEFAULT_MEGABYTES = 2000

_loaded: OrderedDict[str, tuple[Scorer, int]] = OrderedDict()
_lock = threading.Lock()


def scorer_of(run: Run, model: str) -> Scorer:
    fit = run.model(model).fits[0]
    key = f"{run.path.resolve()} {fit.folders[0]}"
    with _lock:
        if key not in _loaded:
            folder = run.folder(fit)
            size = sum(path.stat().st_size for path in folder.glob("*"))
            bound = 1e6 * float(os.environ.get("TOXAUDIT_MODEL_MEGABYTES", DEFAULT_MEGABYTES))
            while _loaded and size + sum(held for _, held in _loaded.values()) > bound:
                _loaded.popitem(last=False)
            _loaded[key] = _load(run, model), size
        _loaded.move_to_end(key)
        return _loaded[key][0]


def _load(run: Run, model: str) -> Scorer:
    fit = run.model(model).fits[0]
    folder = run.folder(fit)
    try:
        return load_scorer(folder)
    except NoTorch:
        raise
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        if run.folder(fit) != folder:  # a writer replaced it while it was loading
            return _load(run, model)
        raise run.damaged(f"the model {model}", error) from None
