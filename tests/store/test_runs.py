"""The run folder."""

import json

import pandas as pd
import pytest

from toxaudit.store.workspace import Workspace


@pytest.mark.parametrize(
    "file", ["run.json", "tables/*/rows.parquet", "tables/*/groups.parquet", "models/*/scores.parquet"]
)
def test_a_damaged_run_says_so_and_can_be_removed(cli, imported, home, file):
    path = next((home / "r").glob(file))
    path.write_bytes(path.read_bytes()[:200])
    assert "is damaged" in cli("audit", "r", "--out", "out", code=2).err
    assert "r " in cli("runs").out
    cli("runs", "r", "--remove")
    assert Workspace().names() == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "Upgrade"),
        ({"groups_key": "../../x"}, "groups_key: String should match"),
        ({"files": {"../x": ""}}, "String should match"),
    ],
)
def test_a_manifest_from_elsewhere_is_checked(cli, imported, home, change, message):
    path = home / "r" / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert message in cli("runs", "r", code=2).err


def test_a_failed_replacement_keeps_the_old_run(cli, imported, monkeypatch):
    assert "already exists" in cli("import", "r.csv", "--scores", "new", code=2).err
    monkeypatch.setattr("toxaudit.store.writer.RunWriter.store_fit", lambda *_: open("no/such/folder"))  # noqa: PTH123, SIM115
    cli("import", "r.csv", "--scores", "new", "--replace", code=2)
    assert list(Workspace().open("r").models) == ["old", "new"]


def test_a_table_of_another_length_or_with_a_changed_byte_is_damage(cli, imported, home):
    path = next((home / "r").glob("models/*/scores.parquet"))
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)
    assert "altered" in cli("audit", "r", "--out", "out", code=2).err
    pd.DataFrame({"score": [0.5] * 7}).to_parquet(path)
    assert "altered" in cli("audit", "r", "--out", "out", code=2).err


def test_replacing_a_model_leaves_only_the_listed_files(cli, imported, home):
    cli("add", "r", "--scores-file", "r.csv", "--scores", "new", "--name", "old", "--replace")
    run = Workspace().open("r")
    assert {path.name for path in home.glob("r/models/*")} == {
        model.fits[0].folders[0] for model in run.models.values()
    }
    assert run.scores(run.model("old").fits[0]).tolist() == imported["new"].tolist()
