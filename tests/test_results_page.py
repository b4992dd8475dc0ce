"""The code that writes the tables of docs/results.md."""

import pandas as pd
import pytest

from benchmarks.papers import page
from benchmarks.papers.lab import Experiment, short


def test_figures_are_short_and_zero_is_never_negative():
    assert [short(0.1234), short(-0.5), short(1), short(-0.0001, "+")] == [".123", "-.500", "1.000", "+.000"]


def test_a_difference_is_bold_only_when_its_interval_leaves_out_zero(monkeypatch):
    table = pd.DataFrame({"difference": [0.2, 0.1, -0.2], "low": [0.1, 0.0, -0.3], "high": [0.3, 0.2, -0.1]})
    monkeypatch.setattr(Experiment, "comparison", lambda *_, **__: table)
    cells = Experiment(None, "run", ()).differences(["ss"], "plain")
    assert list(cells) == ["**+.200 (+.100, +.300)**", "+.100 (+.000, +.200)", "**-.200 (-.300, -.100)**"]


def test_a_table_replaces_its_own_place_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "PAGE", tmp_path / "results.md")
    page.PAGE.write_text("<!-- a -->\nold\n<!-- end -->\nWords.\n<!-- a-b -->\nkept\n<!-- end -->\n")
    table = pd.DataFrame({"AUC": [".900"]}, pd.Index(["plain"], name="Method"))
    page.publish("a", table)
    assert page.PAGE.read_text() == (
        "<!-- a -->\n| Method | AUC |\n|---|---|\n| plain | .900 |\n<!-- end -->\n"
        "Words.\n<!-- a-b -->\nkept\n<!-- end -->\n"
    )
    with pytest.raises(ValueError, match="0 places"):
        page.publish("c", table)
