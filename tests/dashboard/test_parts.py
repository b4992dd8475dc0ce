"""The pages on a run with categories, segments and ratings."""

import re

from tests.dashboard.pages import enter, open_page, press, sections, words
from tests.dashboard.test_data import uploaded
from tests.helpers import moderated
from tests.labelling.test_raters import RATERS, rated
from toxaudit.dashboard.shell import PAGES
from toxaudit.store.workspace import Workspace

OWN = ["old/hate=0.7", "old/insult/de=0.6"]


def test_every_page_answers_with_thresholds_by_part(parts):
    for page in PAGES:
        for shown in sections(open_page(page, threshold=OWN, model="old")):
            assert "tx-error" not in words(shown) and not re.search(r"\bnan\b", words(shown)), page


def test_a_narrowed_page_counts_and_moves_only_its_part(parts):
    app = open_page("errors", threshold=OWN, category="insult", segment="de")
    wrong = parts.query("split == 'test' and lang == 'de' and insult == 0")["old_insult"]
    assert f"At 0.6, old flags {(wrong >= 0.6).sum()} harmless" in words(app) and "insult in de alone" in words(app)
    app = enter(app, "slider", "Threshold", 0.8)
    assert f"old flags {(wrong >= 0.8).sum()} harmless" in words(app)
    assert set(app.query_params["threshold"]) == {"old=0.5", "old/hate=0.7", "old/insult/de=0.8"}


def test_a_simple_run_has_none_of_those_controls(imported):
    assert not {"Category", "Segment"} & {each.label for each in open_page("overview").selectbox}


def test_ratings_are_uploaded_and_shown(imported):
    app = uploaded(rated(200))
    app = enter(app, "multiselect", "A label column for each rater", RATERS)
    press(app, "Import and audit")
    assert "Krippendorff" in words(open_page("data", run="export", section="Raters"))
    assert "ratings say toxic" in words(open_page("errors", run="export", section="Labels to check", offensive="yes"))


def test_categories_and_segments_are_uploaded(imported):
    app = enter(uploaded(moderated(200)), "multiselect", "A label column for each category", ["hate", "insult"])
    press(enter(app, "selectbox", "Segment (language or surface)", "lang"), "Import and audit")
    manifest = Workspace().open("export").manifest
    assert (manifest.categories, manifest.segments) == (["hate", "insult"], ["en", "de"])
