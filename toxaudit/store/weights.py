"""A model's own files: whether they are whole, and what they are known by."""

from pathlib import Path

from safetensors import SafetensorError, safe_open

from toxaudit.files import digest, file_hash

WITH_WEIGHTS = {"reading.json", "vocabulary.json"}  # files that are no use without a model.safetensors


def weights_fingerprint(folder: Path) -> str:
    """Of the files that decide a model's scores. A library may rewrite the others when it saves them again."""
    paths = sorted([*folder.glob("*.safetensors"), *folder.glob("reading.json"), *folder.glob("vocabulary.json")])
    return f"weights:{digest([file_hash(path) for path in paths])}"


def broken_weights(folder: Path, names: set[str]) -> str | None:
    """Weights that were already lost or cut short in format 1 have no checksum that would show it."""
    weights = [name for name in names if name.endswith(".safetensors")]
    for name in weights or (["model.safetensors"] if names & WITH_WEIGHTS else []):
        try:
            with safe_open(folder / name, "numpy"):
                pass
        except (OSError, SafetensorError):
            return name
    return None
