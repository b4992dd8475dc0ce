"""Verdicts keep their error rate, and a lack of evidence says what would be enough."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.verdicts import TRIALS, share_of_yes
from tests.helpers import comments


@pytest.mark.parametrize("name", TRIALS)
def test_a_model_on_the_limit_seldom_passes_and_one_inside_it_mostly_does(name):
    trial, room = TRIALS[name]
    assert share_of_yes(trial, 0, 60) <= 4 / 60
    assert share_of_yes(trial, room, 15) >= 0.6


@pytest.mark.parametrize(("group", "named"), [("muslim", "muslim"), ("(worst)", "muslim"), ("(all)", "(all)")])
def test_the_labels_that_a_gate_asks_for_settle_it(cli, group, named):
    earlier, new = comments(400), comments(30_000, seed=1)
    earlier.to_csv("r.csv", index=False)
    new.drop(columns="label").to_csv("new-comments.csv", index=False)
    cli("import", "r.csv", "--scores", "old")
    cli("audit", "r", "--out", "out")
    limit = pd.read_csv("out/metrics.csv").query("group == @named and metric == 'fpr'")["value"].item() + 0.03
    Path("rules.toml").write_text(f'model = "old"\n[[rule]]\nmetric = "fpr"\ngroup = "{group}"\nmax = {limit}')
    cli("gate", "r", "--rules", "rules.toml", "--junit", "gate.xml", code=3)
    command = shlex.split(re.search(r"toxaudit (sample .*?label\.csv)", Path("gate.xml").read_text())[1])
    cli(*command)
    drawn, size = pd.read_csv("to-label.csv"), int(command[command.index("--size") + 1])
    assert command[3] == named and len(drawn) == size and drawn["label"].isna().all() and "weight" not in drawn
    assert drawn["muslim"].all() == (named == "muslim")
    # With a quarter more than that, and the figure holding, the rule passes.
    own = len(earlier) if named == "(all)" else earlier["muslim"].sum()
    pd.concat([earlier] * (1 + round(1.25 * size / own + 0.5))).to_csv("r.csv", index=False)
    cli("import", "r.csv", "--scores", "old", "--replace")
    cli("gate", "r", "--rules", "rules.toml")


def test_a_top_up_skips_labelled_rows_and_names_what_is_lacking(cli):
    frame = comments(200)
    frame.assign(label=frame["label"].where(frame.index < 100)).to_csv("r.csv", index=False)
    command = ("sample", "r.csv", "--out", "more.csv", "--size")
    cli(*command, 3, "--for-group", "muslim & female")
    drawn = pd.read_csv("more.csv")
    assert (drawn["id"] >= 100).all() and drawn[["muslim", "female"]].all(axis=None)
    assert "only 100 unlabelled" in cli(*command, 101, "--for-group", "(all)", code=2).err
    assert "no group 'x'" in cli(*command, 3, "--for-group", "x", code=2).err
    assert "--scores" in cli(*command, 3, code=2).err
