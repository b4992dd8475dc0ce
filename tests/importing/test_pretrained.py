"""Other people's classifiers in, and ours out."""

import json
import math
import shutil

import pytest
import torch
import transformers
from pytest import approx

import toxaudit
from tests.helpers import read_metrics


@pytest.fixture
def classifier(encoders, imported, tmp_path):
    def save(logits, **config):
        names = dict(enumerate(logits))
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            encoders["bert"], id2label=names, **config
        )
        model.classifier.weight.data.zero_()
        model.classifier.bias.data = torch.tensor(list(logits.values()), dtype=torch.float32)
        shutil.copytree(encoders["bert"], tmp_path / "theirs")
        model.save_pretrained(tmp_path / "theirs")
        return tmp_path / "theirs"

    return save


MULTI = {"problem_type": "multi_label_classification"}


@pytest.mark.parametrize(
    ("logits", "config", "flags", "expected"),
    [
        ({"toxicity": 4, "insult": 4, "muslim": -4}, MULTI, [], 0.982),
        ({"toxicity": -4, "insult": 4, "muslim": 4}, MULTI, [], 0.018),
        ({"toxic": 4, "insult": 4, "threat": -4}, {}, ["--multi-label"], 0.982),
        ({"hate": 1, "neutral": 0, "spam": 0}, {}, [], 0.576),
        ({"LABEL_0": 1, "LABEL_1": 0}, {}, ["--toxic-output", "LABEL_0"], 0.731),
        ({"LABEL_0": -1}, {}, [], 0.269),
    ],
)
def test_the_toxic_output_is_read_rightly(cli, classifier, logits, config, flags, expected):
    folder = classifier(logits, **config)
    cli("add", "r", "--checkpoint", folder, *flags)
    shutil.rmtree(folder)  # the run has its own copy
    assert json.loads(cli("probe", "r", "hello", "--json").out)["scores"] == {"theirs": approx(expected, abs=5e-4)}


def test_unclear_or_incomplete_checkpoints_are_refused(cli, classifier, encoders):
    folder = classifier({"LABEL_0": 1, "LABEL_1": 0})
    assert "--toxic-output: LABEL_0, LABEL_1" in cli("add", "r", "--checkpoint", folder, code=2).err
    assert "no trained classification head" in cli("add", "r", "--checkpoint", encoders["bert"], code=2).err
    (folder / "tokenizer.json").unlink()
    assert "tokenizer.json" in cli("add", "r", "--checkpoint", folder, code=2).err


def test_remote_code_is_never_run(cli, classifier, tmp_path):
    folder = classifier({"ok": 0, "toxic": 0})
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(
        json.dumps({"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}})
    )
    cli("add", "r", "--checkpoint", folder, code=2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("model", ["tfidf", "bert-ss"])
def test_an_exported_model_scores_as_it_did_in_the_run(cli, trained, model):
    cli("export", "demo", "--model", model, "--out", "exported")
    probed = json.loads(cli("probe", "demo", "I am a proud gay nurse", "--json").out)["scores"][model]
    assert toxaudit.load_model("exported")(["I am a proud gay nurse"]) == approx([probed])
    assert "already exists" in cli("export", "demo", "--model", model, "--out", "exported", code=2).err


def test_one_temperature_serves_the_audit_and_the_probe(cli, classifier, tmp_path):
    (tmp_path / "four.csv").write_text("text,label\na,1\nb,1\nc,1\nd,0\n")
    cli("import", "four.csv")
    cli("add", "four", "--checkpoint", classifier({"ok": 0, "toxic": math.log(9)}))
    for calibration, ece, probability in (("none", 0.15, 0.9), ("temperature", 0, 0.75)):
        cli("audit", "four", "--out", "out", "--calibration", calibration)
        assert read_metrics(tmp_path / "out").loc[("theirs", "(all)", "ece"), "value"] == approx(ece, abs=1e-6)
        probed = json.loads(cli("probe", "four", "a", "--json", "--calibration", calibration).out)
        assert probed["scores"]["theirs"] == approx(probability)
