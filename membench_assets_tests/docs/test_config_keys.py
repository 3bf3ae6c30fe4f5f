"""The page of config keys follows the settings models."""

import re

import pytest

from docs.generators import config
from membench_assets.benchmarks import BUILT_IN, FORMATS
from membench_assets.benchmarks.needles import haystacks
from membench_assets.grading import SCORERS
from membench_assets.systems import KINDS
from membench_assets.systems.base import System


class Explained(System):
    depth: int = 3  #: how far it looks
    tally: int = 0  #: :meta private:
    incremental: bool = True


class Unexplained(System):
    depth: int = 3  # a plain comment is no meaning


@pytest.fixture(scope="module")
def page():
    return config.render()


def below(page, heading):
    """The text under a heading, up to the next one of the same level or above."""
    level = heading.index(" ")
    return re.split(rf"\n#{{1,{level}}} ", page.split(f"\n{heading}\n")[1])[0]


@pytest.mark.parametrize(
    ("heading", "registry", "prefix"),
    [
        ("## Benchmarks", BUILT_IN, ""),
        ("## Benchmarks", FORMATS, "format: "),
        ("## Benchmarks", haystacks.KINDS, ""),
        ("## Scorers", SCORERS, ""),
        ("## Systems", KINDS, ""),
    ],
)
def test_every_kind_is_on_the_page(page, heading, registry, prefix):
    lines = [line for line in below(page, heading).splitlines() if line.startswith(("### ", "The same", "With no"))]
    assert {prefix + name for name in registry} <= set(re.findall(r"`(.+?)`", " ".join(lines)))


def test_a_new_kind_shows_only_what_it_adds_or_changes(monkeypatch):
    monkeypatch.setattr(config, "KINDS", {"new": Explained})
    assert below(config.render(), "### `new`").strip().split("\n\n") == [
        "- `depth` (3): how far it looks.",
        "Also: [`incremental`](#systems) (true).",
    ]


def test_a_key_with_no_meaning_is_refused(monkeypatch):
    monkeypatch.setattr(config, "KINDS", {"new": Unexplained})
    with pytest.raises(ValueError, match=r"Unexplained\.depth has no meaning"):
        config.render()


def test_defaults_are_those_of_a_loaded_config(page, project):
    project.config |= {"systems": {"holt": {}}, "judges": {"strong": {"model": "openai:m"}}}
    loaded = project.graph().project
    holt, judge = loaded.systems["holt"], loaded.judges["strong"]
    assert f"`overflow` (`{loaded.benchmarks['sample'].overflow}`)" in below(page, "## Benchmarks")
    assert f"`recall.k` ({holt.recall.k})" in below(page, "### `holt`")
    assert f"(`{holt.ingest.embedder.model}`)" in below(page, "### `holt`")
    assert f"`retries` ({judge.retries})" in below(page, "## Models")
    assert f"`votes` ({judge.votes}, up to 99)" in below(page, "## Judges")


def test_a_file_that_counts_by_its_content_is_not_said_to_outdate_nothing(page):
    assert "Outdate nothing: `systems`, `benchmarks`, `repeats`." in below(page, "## Readers")
    assert "Outdate nothing: `benchmarks`." in below(page, "## Judges")


def test_every_link_leads_to_one_heading(page):
    anchors = [re.sub(r"[`:]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", page)]
    assert len(anchors) == len(set(anchors))
    assert set(re.findall(r"\]\(#(.+?)\)", page)) <= set(anchors)
