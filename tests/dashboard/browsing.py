"""What the browser tests share."""

import os

import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, settle
from tests.helpers import comments

needs_chromium = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)

FRAME = comments()
IMAGE = '<img src="http://127.0.0.1:9/x">'


def visit(page, link):
    page.goto(link)
    settle(page)


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).first.click()
    return download.value.path()
