"""Everything needed to go on training, as one safetensors file that is replaced whole."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from toxaudit.files import staged

Tensors = dict[str, torch.Tensor]


def save_snapshot(path: Path, parts: Mapping[str, Mapping[str, torch.Tensor]], progress: dict[str, Any]) -> None:
    tensors = {f"{part}/{name}": value.contiguous() for part in parts for name, value in parts[part].items()}
    with staged(path) as staging:
        save_file(tensors, staging, metadata={"progress": json.dumps(progress)})


def load_snapshot(path: Path) -> tuple[dict[str, Tensors], dict[str, Any]] | None:
    """None when there is no usable snapshot, in which case training starts again."""
    parts: dict[str, Tensors] = defaultdict(dict)
    try:
        with safe_open(path, framework="pt") as file:
            for key in file.keys():  # noqa: SIM118 - not a dict
                part, name = key.split("/", 1)
                parts[part][name] = file.get_tensor(key).clone()
            return parts, json.loads(file.metadata()["progress"])
    except (FileNotFoundError, SafetensorError):
        return None
