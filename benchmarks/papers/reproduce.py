"""Both papers' experiments. Each study yields its tables and charts by name."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from benchmarks.papers.lab import Column, Experiment, Lab, columns_of, grid, short
from toxaudit.report.plots.curves import reliability_diagram
from toxaudit.report.plots.style import Palette
from toxaudit.stats.sample import ALL, WORST

Results = Iterator[tuple[str, pd.DataFrame | go.Figure]]

IDENTITY = "identity terms"
ONE_GROUP = ("--groups", IDENTITY)
LARGEST_GROUPS = ("--groups", "white,Black,Jewish,women")
RAW, TEMPERATURE, PLATT = (("--calibration", name) for name in ("none", "temperature", "platt"))
ONE_EPOCH = ("--epochs", 1)
MATCHED_IDENTITY = {"Matched: identity FPR": (IDENTITY, "fpr"), "Matched: identity FNR": (IDENTITY, "fnr")}
MATCHED = MATCHED_IDENTITY | {"Matched: recall": (ALL, "recall")}
FIRST_PAPER = ["tfidf", "plain", "class-weight", "group-weight"]


def stormfront(lab: Lab, run: str, *flags: object, encoder: str = Experiment.encoder) -> Experiment:
    data = ("--data", lab.data / "stormfront" / "stormfront.csv", "--terms", "paper")
    return Experiment(lab, run, (*data, *flags), encoder)


def minilm(lab: Lab) -> Experiment:
    return stormfront(lab, "minilm", "--seeds", 3)


def minilm_one_epoch(lab: Lab) -> Experiment:
    """For the second paper, whose SOC costs many times what the other methods do."""
    return stormfront(lab, "one-epoch", "--seeds", 3, *ONE_EPOCH)


def civil_comments(lab: Lab) -> Experiment:
    data = ("--data", lab.data / "civil_comments" / "five_groups.csv")
    return Experiment(lab, "civil", (*data, *ONE_EPOCH, "--max-tokens", 64))


def reweighting(lab: Lab) -> Results:
    run, methods = minilm(lab), [*FIRST_PAPER, "group-dro", "dfr"]
    run.train(methods)
    lab.toxaudit("add", run.run, "--terms", "default")
    raw, temperature, platt = (run.means(methods, *ONE_GROUP, *each) for each in (RAW, TEMPERATURE, PLATT))
    columns = {
        "AUC": (platt, ALL, "auc"),
        "Identity AUC": (platt, IDENTITY, "auc"),
        "BPSN": (platt, IDENTITY, "bpsn_auc"),
        "ECE, raw": (raw, ALL, "ece"),
        "Temperature": (temperature, ALL, "ece"),
        "Platt": (platt, ALL, "ece"),
    }
    yield "reweighting", grid(methods, columns)

    others = methods[2:]
    temperature, platt = (run.differences(others, "plain", *ONE_GROUP, *each) for each in (TEMPERATURE, PLATT))
    matched = run.differences(others, "plain", *ONE_GROUP, *PLATT, matched=True)
    columns = {
        "Worst group's AUC": (run.differences(others, "plain", *LARGEST_GROUPS), WORST, "auc"),
        "Identity AUC": (platt, IDENTITY, "auc"),
        "BPSN": (platt, IDENTITY, "bpsn_auc"),
        "ECE, temperature": (temperature, ALL, "ece"),
        "ECE, Platt": (platt, ALL, "ece"),
        **columns_of(matched, MATCHED),
    }
    yield "reweighting-differences", grid(others, columns).T.rename_axis("Minus `plain`")

    drawn, panels = FIRST_PAPER[1:], {"Raw": RAW, "With a temperature": TEMPERATURE, "With Platt scaling": PLATT}
    curves = {title: run.audit("reliability.csv", drawn, *ONE_GROUP, *each) for title, each in panels.items()}
    table = pd.concat(curves, names=["panel"]).reset_index("panel")
    yield "reliability", reliability_diagram(table[table["group"] == ALL], Palette(tuple(drawn)))


def second_papers_columns(cells: pd.Series) -> dict[str, Column]:
    return {"F1": (cells, ALL, "f1"), "AUC": (cells, ALL, "auc"), "BPSN": (cells, IDENTITY, "bpsn_auc")}


def subjectivity(lab: Lab) -> Results:
    run = minilm_one_epoch(lab)
    published = {"class-weight": 0.5811, "soc": 0.5885, "so": 0.5909, "ss": 0.5952, "ss-soc": 0.5912}
    run.train(list(published), "--recipe", Path(__file__).with_name("quick-soc.toml"))
    run.train(["ss"], "--model-terms", "default", "--tag", "broad")
    methods = [*published, "ss-broad"]
    table = grid(methods, second_papers_columns(run.means(methods, *ONE_GROUP, *RAW)))
    table.insert(0, "Published F1", [*map(short, published.values()), ""])
    yield "subjectivity", table

    tables = []
    for others, baseline in ((methods[1:], "class-weight"), (["ss"], "so"), (["ss-broad"], "ss")):
        raw, matched = (run.differences(others, baseline, *ONE_GROUP, *RAW, matched=each) for each in (False, True))
        columns = second_papers_columns(raw) | columns_of(matched, MATCHED_IDENTITY)
        tables.append(grid(others, columns).rename(f"{{}} minus `{baseline}`".format))
    yield "subjectivity-differences", pd.concat(tables)


def encoders(lab: Lab) -> Results:
    run = stormfront(lab, "roberta", "--recipe", "calibration-study", "--seeds", 1, *ONE_EPOCH, encoder="roberta-base")
    run.train(methods := [*FIRST_PAPER, "ss"])
    temperature, platt = (run.figures(methods, *each) for each in (TEMPERATURE, PLATT))
    columns = {
        "AUC": (platt, ALL, "auc"),
        "Identity AUC": (platt, IDENTITY, "auc"),
        "BPSN": (platt, IDENTITY, "bpsn_auc"),
        "ECE, temperature": (temperature, ALL, "ece"),
        "ECE, Platt": (platt, ALL, "ece"),
    }
    on_jigsaw = [".916, .005", ".962, .026", ".961, .087", ".960, .049", ""]
    yield "roberta", grid(methods, columns).assign(**{"Published AUC and ECE": on_jigsaw})

    run = stormfront(lab, "bert", "--recipe", "ss-bert", "--seeds", 1, *ONE_EPOCH, encoder="bert-base-uncased")
    run.train(methods := ["class-weight", "ss"])
    gains = grid(["ss"], second_papers_columns(run.differences(["ss"], "class-weight")))
    table = pd.concat(
        [grid(methods, second_papers_columns(run.figures(methods))), gains.rename({"`ss`": "Difference"})]
    )
    yield "bert", table.assign(**{"Published F1": [".581", ".595", "+.014"]})


def civil(lab: Lab) -> Results:
    run = civil_comments(lab)
    run.train(FIRST_PAPER)
    temperature, platt = (run.figures(FIRST_PAPER, *each) for each in (TEMPERATURE, PLATT))
    gains = run.differences(FIRST_PAPER, "plain")
    gains["plain", WORST, "auc"] = ""
    columns = {
        "AUC": (platt, ALL, "auc"),
        "Worst group's AUC": (platt, WORST, "auc"),
        "That, minus `plain`'s": (gains, WORST, "auc"),
        "ECE, temperature": (temperature, ALL, "ece"),
        "ECE, Platt": (platt, ALL, "ece"),
    }
    yield "civil", grid(FIRST_PAPER, columns).assign(**{"Published worst AUC": [".763", ".773", ".781", ".778"]})


def lexicons(lab: Lab) -> Results:
    wikipedia = ("--data", lab.data / "wikipedia" / "sample_5000.csv", "--terms", "paper", *ONE_EPOCH)
    rows = {}
    for title, run in (("Stormfront", minilm_one_epoch(lab)), ("Wikipedia", Experiment(lab, "wikipedia", wikipedia))):
        run.train(["class-weight"])
        for lexicon in ("TextBlob", "SentiWordNet"):
            flags = ("--model", run.model("class-weight"), *RAW, "--subjectivity", lexicon.lower())
            boxes = run.output("subjectivity.csv", "errors", *flags)
            rows[f"{title}, {lexicon}"] = {
                f"{box['outcome'].capitalize()}, {box['identity_term']} a term": (
                    f"{box['median']:.2f} ({box['q1']:.2f} to {box['q3']:.2f}), n = {box['n']}"
                )
                for _, box in boxes[boxes["outcome"].str.endswith("positive")].sort_values("identity_term").iterrows()
            }
    yield "lexicons", pd.DataFrame(rows).T.rename_axis("Median (quartiles)")


def by_post(lab: Lab) -> Results:
    sentences = pd.read_csv(lab.data / "stormfront" / "stormfront.csv", dtype="str", keep_default_na=False)
    posts = sentences["file_id"].str.split("_").str[0]
    shuffled = posts.drop_duplicates().sample(frac=1, random_state=0)
    place = posts.map(pd.Series(range(len(shuffled)), shuffled)) / len(shuffled)
    sentences["split"] = pd.cut(place, [-1, 0.7, 0.8, 1], labels=["train", "validation", "test"])
    lab.home.mkdir(exist_ok=True)
    sentences.to_csv(file := lab.home / "by-post.csv", index=False)
    runs = {"By sentence": minilm(lab), "By post": Experiment(lab, "by-post", ("--data", file, "--terms", "paper"))}
    tables = []
    for title, run in runs.items():
        run.train(["plain"])
        first = run.figures(["plain"], *ONE_GROUP)
        where = {"AUC": (ALL, "auc"), "Identity AUC": (IDENTITY, "auc"), "BPSN": (IDENTITY, "bpsn_auc")}
        tables.append(grid(["plain"], columns_of(first, where)).rename({"`plain`": title}))
    yield "by-post", pd.concat(tables).rename_axis("Split")
