"""The search for a better trade-off than the papers'. Ideas compete on validation, and the best is tested once."""

import pandas as pd

from benchmarks.papers.lab import KEY, Lab, columns_of, grid, short, with_intervals
from benchmarks.papers.reproduce import IDENTITY, MATCHED, ONE_GROUP, Results, civil_comments, minilm
from toxaudit.report.plots.intervals import dots
from toxaudit.report.plots.style import Palette
from toxaudit.stats.sample import ALL, WORST

FINALIST = "blend"
RIVALS = ["plain", "discount", "group-weight"]
RUNNERS_UP = ["committee", "soup", "dfr", "group-dro"]
DROPPED = ["partial-weight", "identity-prior", "masking", "adversarial"]  # after one seed

DESCRIPTIONS = {
    "blend": "A quarter of `plain`'s logit and three quarters of `group-weight`'s",
    "committee": "Half of each",
    "soup": "The mean of those two models' weights",
    "discount": "The control: `plain`, less a tuned constant for any identity term",
    "partial-weight": "The square root of `group-weight`'s weights",
    "identity-prior": "A mention's own log odds are added in training only",
    "masking": "80% of identity terms are masked in training",
    "adversarial": "`group-weight`, also trained on nudged word embeddings",
}

RANKING = {
    "`bias_score`": (ALL, "bias_score"),
    "AUC": (ALL, "auc"),
    "Identity AUC": (IDENTITY, "auc"),
    "BPSN": (IDENTITY, "bpsn_auc"),
    "BNSP": (IDENTITY, "bnsp_auc"),
}
CALIBRATION = {"ECE": (ALL, "ece"), "Identity ECE": (IDENTITY, "ece")}


def ideas(lab: Lab) -> Results:
    run, kept = minilm(lab), [FINALIST, *RUNNERS_UP, *RIVALS]
    run.train(kept)
    run.train(DROPPED, "--seeds", 1)
    flags = (*ONE_GROUP, "--validation")
    first = run.audit("metrics.csv", kept + DROPPED, *flags).set_index(KEY)
    table = grid(kept + DROPPED, {"First seed": (first["value"].map(short), ALL, "bias_score")})
    table = table.join(grid(kept, {"Three seeds": (run.means(kept, *flags), ALL, "bias_score")})).fillna("dropped")
    table.insert(0, "What it does", [DESCRIPTIONS.get(method, "") for method in kept + DROPPED])
    yield "ideas", table


def finalist(lab: Lab) -> Results:
    run, methods = minilm(lab), [*RIVALS, FINALIST]
    run.train(methods)
    means = run.means(methods, *ONE_GROUP)
    yield "finalist", grid(methods, columns_of(means, RANKING | CALIBRATION))

    tables = []
    for rival in RIVALS:
        gains, matched = (run.differences([FINALIST], rival, *ONE_GROUP, matched=each) for each in (False, True))
        columns = columns_of(gains, RANKING | CALIBRATION) | columns_of(matched, MATCHED)
        tables.append(grid([FINALIST], columns).set_axis([f"Minus `{rival}`"]))
    yield "finalist-differences", pd.concat(tables).T.rename_axis(f"`{FINALIST}`")

    comparison = run.comparison(methods[1:], "plain", *ONE_GROUP).rename(columns={"difference": "value"})
    panels = {title: comparison.xs(place, level=("group", "metric")) for title, place in RANKING.items()}
    drawn = pd.concat(panels, names=["metric"]).reset_index()
    titles = {title: title.strip("`") for title in RANKING}
    figure = dots(drawn.assign(label=drawn["model"]), Palette(tuple(methods)), titles, zero=True)
    yield "gains", figure.update_xaxes(matches="x")


def transfer(lab: Lab) -> Results:
    methods = ["plain", "group-weight", FINALIST]
    run = civil_comments(lab)
    run.train(methods)
    gains = run.differences(methods[1:], "plain")
    places = {"`bias_score`": (ALL, "bias_score"), "AUC": (ALL, "auc"), "Worst group's AUC": (WORST, "auc")}
    yield "transfer", grid(methods[1:], columns_of(gains, places)).rename_axis("Civil Comments, minus `plain`")

    run = minilm(lab)
    cases = ("--cases", lab.data / "hatecheck" / "test_suite_cases.csv")
    table = run.output("suite.csv", "suite", *cases, "--models", ",".join(map(run.model, methods)))
    rates = with_intervals(table.set_index(["model", "group", "test"]), "pass_rate")
    tests = {"Hateful": "(toxic cases)", "Not hateful": "(harmless cases)", "All": "(all)"}
    yield (
        "hatecheck",
        grid(methods, {title: (rates, ALL, test) for title, test in tests.items()}).rename_axis("HateCheck, passed"),
    )
