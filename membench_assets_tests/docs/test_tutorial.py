"""docs/tutorial.md, followed from its first command after the install.

A block of `sh` is run, and one of `text` holds the starts of lines that it printed. A block of `python` or `yaml` is
saved, and one of `diff` applied, to the file that the text before it names. At each picture, the browser must find
what the picture shows.
"""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from membench_assets_tests.manual import DOCS, page
from membench_assets_tests.ui.webserver import eventually, loopback_page, serving

pytestmark = pytest.mark.tutorial

_GRAPH = "[data-svg-viewport]"
_STEP = re.compile(r"(?P<prose>.*?)(?:```(?P<language>\w+)\n(?P<code>.*?)```|!\[[^\n]*]\((?P<picture>.+?)\))", re.S)


class Newcomer:
    def __init__(self, folder, stack, chromium, keeps_pictures):
        self.folder, self.stack, self.chromium, self.keeps_pictures = folder, stack, chromium, keeps_pictures
        self.environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        for role in ("AUTHOR", "COMMITTER"):
            self.environment |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.org"}
        self.printed, self.browser = [], None

    def follow(self, prose, language, code, picture):
        if picture:
            self.look(picture, prose)
        elif language == "sh":
            self.printed = [line for command in code.splitlines() for line in self.type(command)]
        elif language == "text":
            for shown in code.splitlines():
                assert any(line.startswith(shown) for line in self.printed), "\n".join([shown, *self.printed])
        else:
            path = self.folder / re.search(r"`([\w.]+)`:\s*$", prose)[1]
            path.write_text(patched(path.read_text(), code) if language == "diff" else code)

    def type(self, command):
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
            return []
        if command == "membench ui":
            url = self.stack.enter_context(serving(self.folder))
            self.browser = self.stack.enter_context(loopback_page(self.chromium, url, width=2100, height=640))
            return []
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(command, shell=True, cwd=self.folder, env=self.environment, **output)
        assert done.returncode == command.endswith("# exits with 1"), done.stdout
        return done.stdout.splitlines()

    def look(self, picture, prose):
        local = re.search(r"`http://127.0.0.1:3000(.+?)`", prose)
        address = local[1] if local else (self.folder / re.search(r"Open `(.+?)`", prose)[1]).as_uri()
        shown = VIEWS[Path(picture).stem](self.browser, address)
        if self.keeps_pictures:
            self.browser.wait_for_timeout(3000)  # for the drawing to settle
            shown.screenshot(path=DOCS / picture)


def patched(text, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] != sign) for sign in "+-")
    assert text.count(old) == 1
    return text.replace(old, new)


def visible(browser, text):
    return browser.get_by_text(text, exact=True).filter(visible=True)


def assets(browser, address):
    browser.goto(address)
    for name in ("memories", "recalls", "evidence", "answers", "grades"):
        expect(visible(browser, name).first).to_be_visible()
    return browser.locator(_GRAPH)


def plots(browser, address):
    browser.goto(address)
    browser.get_by_role("button", name="Plots").click()
    browser.get_by_role("button", name="Events").last.click()
    plot = browser.locator("div:has(canvas)").filter(has=browser.get_by_text("score", exact=True)).last
    expect(plot).to_be_visible()
    return plot


def lineage(browser, address):
    def reloaded():
        browser.goto(address)
        expect(visible(browser, "tuning_mine").first).to_be_visible()
        return visible(browser, "heldout_mine_round_1").count() and visible(browser, "locks_mine").count()

    eventually(reloaded)
    return browser.locator(_GRAPH)


def board(browser, address):
    browser.set_viewport_size({"width": 1300, "height": 500})
    browser.goto(address)
    assert browser.locator(".grid").first.locator("tbody td:first-child").all_inner_texts() == ["1=", "1="]
    return browser


VIEWS = {"tutorial-assets": assets, "tutorial-plots": plots, "lineage": lineage, "tutorial-board": board}


def test_each_step_does_what_the_page_says(tmp_path, chromium, pytestconfig):
    install, *steps = (step.groupdict() for step in _STEP.finditer(page("tutorial")))
    assert install["code"].startswith("make install\n")  # `make` has done that before it starts this test
    with ExitStack() as stack:
        newcomer = Newcomer(tmp_path, stack, chromium, pytestconfig.getoption("--pictures"))
        for step in steps:
            newcomer.follow(**step)
    assert list(tmp_path.glob("mine/site/downloads/my-memory-*.zip"))
    address, *rest = (tmp_path / "ui.log").read_text().splitlines()
    assert "the UI is at http://127.0.0.1:" in address
    assert not [line for line in rest if "INFO" in line or "superseded" in line]
