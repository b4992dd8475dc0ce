"""Runs of format 1, which had fixed names for their files and no checksums.

Format 2 can list those files where they are. So migrating only replaces run.json, and is as atomic as any change.
"""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from toxaudit.store.manifest import SCORES, Key

TABLES = ("rows.parquet", "text.parquet", "extra.parquet")


def with_files_listed(content: dict[str, Any], path: Path) -> dict[str, Any]:
    """A manifest of format 1 with the keys that format 2 added. Its checksums stay empty."""
    tables = {"rows": ["rows.parquet"], "groups": [f"groups/{content['groups_key']}.parquet"]}
    if content["has_text"]:
        tables["text"] = ["text.parquet"]
    if (path / "extra.parquet").exists():
        tables["extra"] = ["extra.parquet"]
    files = [parts[0] for parts in tables.values()]
    for model in content.get("models", []):
        for fit in model["fits"]:
            folder = path / "models" / TypeAdapter(Key).validate_python(fit["key"])
            fit["folders"] = [folder.name]
            found = {folder / SCORES, *(each for each in folder.glob("[!.]*") if each.is_file())}
            files += sorted(each.relative_to(path).as_posix() for each in found if " " not in each.name)
    return content | {"tables": tables, "files": dict.fromkeys(files, "")}
