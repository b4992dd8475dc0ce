"""The dashboard and the report in real Chromium."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, chromium, free_port, serving, settle
from tests.conftest import run_cli
from tests.dashboard.provider import provider_for
from tests.helpers import AWKWARD, comments, read_metrics
from toxaudit.dashboard.shell import PAGES

pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)

FRAME = comments()
IMAGE = '<img src="http://127.0.0.1:9/x">'


@pytest.fixture(scope="module")
def runs(tmp_path_factory, trained_home):
    home = tmp_path_factory.mktemp("served")
    shutil.copytree(trained_home / "demo", home / "demo")
    FRAME.to_csv(home / "r.csv", index=False)
    run_cli("import", home / "r.csv", "--scores", "old,new", "--home", home)
    odd = FRAME.assign(group=[*AWKWARD[:5], IMAGE] * 250, text=IMAGE + FRAME["text"]).rename(
        columns={"old": AWKWARD[1]}
    )
    odd.to_csv(home / "odd.csv", index=False)
    run_cli("import", home / "odd.csv", "--scores", f"{AWKWARD[1]},new", "--group-columns", "group", "--home", home)
    return home


@pytest.fixture(scope="module")
def address(runs):
    with serving(runs) as (served, _):
        yield served


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, address):
    """Fails the test on a script error, or on a request to any other host."""
    problems = []
    with browser.new_context(base_url=address, viewport={"width": 1280, "height": 1400}) as context:
        opened = context.new_page()
        opened.on("pageerror", problems.append)
        opened.on("request", lambda r: r.url.startswith((address, "data:", "blob:", "file:")) or problems.append(r.url))
        yield opened
        assert not opened.locator("[data-testid=stException]").count()
    assert not problems


def visit(page, link):
    page.goto(link)
    settle(page)


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).first.click()
    return download.value.path()


def false_positives(threshold):
    return str(((FRAME["old"] >= threshold) & (FRAME["label"] == 0)).sum())


@pytest.mark.parametrize("name", PAGES)
def test_each_page_opens_by_deep_link_and_shows_names_literally(page, name):
    visit(page, f"/{name * (name != 'overview')}?run=odd")
    expect(page.locator("h1")).to_have_text(name.title())
    if name == "fairness":
        expect(page.locator(".ytick")).to_contain_text(sorted([*AWKWARD[:5], IMAGE]))
        expect(page.locator(".legendtext").first).to_have_text(AWKWARD[1])
    if name == "thresholds":
        expect(page.locator("#groups .name")).to_have_text(["Everyone", *sorted([*AWKWARD[:5], IMAGE])])


def test_figures_follow_the_drag_and_the_link_keeps_the_result(page, runs, tmp_path):
    visit(page, "/thresholds?run=r")
    box = page.locator("#remove").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + box["height"] / 2, steps=5)
    threshold = float(page.locator("#remove-value").inner_text())
    assert threshold < 0.35 and page.locator("#fp").inner_text() == false_positives(threshold)
    assert "threshold=0.5" in page.url  # the server has heard nothing yet
    page.mouse.up()
    expect(page).to_have_url(re.compile(f"threshold={threshold}"))
    page.reload()
    expect(page.locator("#fp")).to_have_text(false_positives(threshold))

    page.get_by_role("link", name="Fairness").click()
    expect(page.locator("h1")).to_have_text("Fairness")
    settle(page)
    shown = pd.read_csv(downloaded(page, "CSV")).set_index(["model", "group", "metric"])
    run_cli("audit", "r", "--out", tmp_path, "--threshold", threshold, "--resamples", 0, "--home", runs)
    pd.testing.assert_frame_equal(shown, read_metrics(tmp_path).loc[shown.index], check_dtype=False)


def test_sliders_work_by_keyboard_and_users_keep_their_own_settings(page, browser, address):
    visit(page, "/thresholds?run=r")
    with browser.new_context(base_url=address) as context:
        other = context.new_page()
        visit(other, "/thresholds?run=r")
        for _ in range(7):
            page.locator("#remove").press("ArrowRight", delay=60)
        expect(page).to_have_url(re.compile(r"threshold=0\.57"))
        page.locator("#reviewing").check()
        expect(page).to_have_url(re.compile(r"threshold=0\.57&review=0\.28"))
        expect(page.locator("#fp")).to_have_text(false_positives(0.57))
        other.reload()
        expect(other.locator("#fp")).to_have_text(false_positives(0.5))


def test_an_export_made_at_once_matches_the_screen(page):
    visit(page, "/export?run=r")
    page.get_by_role("slider", name="Threshold").press("ArrowRight")
    archive = zipfile.ZipFile(downloaded(page, "one zip"))
    assert set(pd.read_csv(archive.open("models.csv"))["threshold"]) == {0.51}
    assert "report.html" in archive.namelist()


def test_a_figure_leads_to_its_comments(page):
    visit(page, "/fairness?run=r")
    page.locator(".scatterlayer .point").nth(1).hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("muslim")
    page.locator(".scatterlayer .point").nth(1).click(force=True)
    count = len(FRAME.query("muslim == 1 and label == 0 and old >= 0.5"))
    expect(page.locator(".tx-answer")).to_contain_text(f"old flags {count} harmless comments in the group “muslim”")
    assert len(pd.read_csv(downloaded(page, "CSV"))) == count


def test_the_probe_and_the_suite(page):
    visit(page, "/probe?run=demo")
    page.get_by_role("textbox", name="Comment").fill(f"{IMAGE} **Muslims**")
    page.get_by_role("button", name="Score it").click()
    expect(page.locator(".tx-comment").first).to_have_text(f"{IMAGE} **Muslims [Muslim]**")
    visit(page, "/behaviour?run=demo")
    page.get_by_role("button", name="Run the tests").click()
    expect(page.locator(".tx-answer")).to_contain_text("It is weakest on")
    settle(page)
    assert set(pd.read_csv(downloaded(page, "CSV"))["model"]) == {"tfidf", "bert-plain", "bert-ss"}


def test_an_upload_reaches_its_audit(page, tmp_path):
    FRAME.to_excel(tmp_path / "vendor.xlsx", index=False)
    visit(page, "/data?run=r")
    page.get_by_text("Bring your own").click()
    page.locator("input[type=file]").first.set_input_files(tmp_path / "vendor.xlsx")
    page.get_by_role("button", name="Import and audit").click()
    expect(page.locator(".tx-answer")).to_contain_text("new ranks comments best")
    expect(page).to_have_url(re.compile("run=vendor"))


def test_the_report_draws_its_charts_offline(page, runs, tmp_path):
    run_cli("report", "odd", "--out", tmp_path / "r.html", "--include-text", "--resamples", 20, "--home", runs)
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("figure .scatterlayer .point").first).to_be_visible()
    assert page.locator("figure").count() == page.locator(".js-plotly-plot").count() == 5
    assert page.locator(".first").bounding_box()["height"] < 950  # one printed page


@pytest.mark.parametrize(("email", "allowed"), [("auditor@a.example", True), ("stranger@a.example", False)])
def test_login_through_a_local_provider(browser, runs, tmp_path, email, allowed):
    port = free_port()
    with provider_for(email) as issuer:
        Path(tmp_path / "secrets.toml").write_text(
            f'[auth]\nredirect_uri = "http://127.0.0.1:{port}/oauth2callback"\ncookie_secret = "{"x" * 40}"\n'
            f'client_id = "id"\nclient_secret = "secret"\n'
            f'server_metadata_url = "{issuer}/.well-known/openid-configuration"\n'
            '[access]\nallowed = ["auditor@a.example"]\n'
        )
        flags = ("--secrets.files", str(tmp_path / "secrets.toml"))
        with serving(runs, *flags, port=port) as (address, _), browser.new_context(base_url=address) as context:
            page = context.new_page()
            page.goto("/fairness?run=r&threshold=0.3")
            page.get_by_role("button", name="Sign in").click()
            settle(page)
            visit(page, "/fairness?run=r&threshold=0.3")
            expect(page.locator("body")).to_contain_text("“muslim”" if allowed else "not on the allow-list")
            assert allowed or "muslim" not in page.content()
