"""After any history of edits, runs, locks, kills, clones and merges, no held-out score is lost and none is uncounted.

`MEMBENCH_HISTORIES=100` tries more seeds.
"""

import os
import random
import shutil
from collections import defaultdict

import pytest

from membench_assets_tests.hygiene import kit
from membench_assets_tests.hygiene.building import build
from membench_assets_tests.servers import OpenAIServer

COLOURS = ("red", "green", "blue")
STEPS = 40


class Member:
    """One of a team of two. Each edits only their own system, so that no merge stops at a conflict in that."""

    def __init__(self, project, system, chance):
        self.project, self.system, self.chance = project, system, chance
        self.other = self
        self.shown = set()
        self.first = {}

    def run(self):
        build(self.project, max_calls=self.chance.choice([None, None, None, 3]))

    def overwrite(self):
        build(self.project, overwrite=True, max_calls=self.chance.choice([None, 6]))

    def run_afresh(self):
        """Nothing that is locked has changed, and no overwrite is asked for, yet the answers may differ."""
        self.edit_environment()
        for folder in ("results", "cache/recalls"):
            shutil.rmtree(self.project.root / "data" / folder, ignore_errors=True)
        for path in self.project.root.glob("data/cache/calls.sqlite*"):
            path.unlink()
        build(self.project)

    def lock(self):
        self.project.cli("lock", "--force", self.chance.choice(list(self.project.config["systems"])))

    def kill(self):
        command = self.chance.choice(["lock", "run", "overwrite"])
        kit.killed(self.project, command, self.chance.randrange(8 if command == "lock" else 90))

    def edit_code(self):
        kit.set_colour(self.project, self.system, self.chance.choice(COLOURS))

    def edit_gold(self):
        if self.system == "one":
            wrong = self.chance.choice([0, 4])
            kit.write_boxes(self.project, [row | {"answer": "red"} for row in kit.BOXES[:wrong]] + kit.BOXES[wrong:])

    def edit_environment(self):
        os.environ["COLOUR"] = self.chance.choice(["", *COLOURS])

    def delete(self):
        folders = self.chance.choice([["."], ["results"], ["cache"], ["results", "cache/recalls"]])
        for folder in folders:
            shutil.rmtree(self.project.root / "data" / folder, ignore_errors=True)

    def clone(self):
        self.project = kit.clone(self.project, self.project.root.with_name(f"clone-{self.chance.random()}"))

    def merge(self):
        kit.pull(self.project, self.other.project)
        self.shown |= self.other.shown
        self.first = {}  # the other may have been first

    def check(self):
        assert kit.violations(self.project) == []
        locks = {(lock.system, lock.round): lock.hash for lock in self.project.graph().locks}
        rows = [row for row in kit.held_out(self.project) if row.complete]
        now = {(locks[row.system, row.round], row.value) for row in rows}
        assert now >= self.shown
        self.shown = now
        first = {locks[row.system, row.round]: row.value for row in rows if row.attempt == 1}
        assert first.items() >= self.first.items()
        self.first = first
        values = defaultdict(set)
        for row in rows:
            values[row.system].add(row.value)
        assert all(row.looks >= sum(map(len, values.values())) for row in rows)


ACTS = [
    *("run", "run", "run_afresh", "run_afresh", "run_afresh", "overwrite", "lock", "lock", "kill", "kill"),
    *("edit_code", "edit_gold", "edit_environment", "delete", "clone", "merge", "merge"),
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MEMBENCH_HISTORIES", 2))))
def test_every_score_ever_shown_is_still_shown_and_has_its_look(project, tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setenv("COLOUR", "")
    with OpenAIServer(lambda prompt: random.Random(prompt + os.environ["COLOUR"]).choice(COLOURS)) as server:
        kit.with_boxes(project, "one", "two").config["systems"]["read"] = {"kind": "full"}
        project.config["readers"] = {"reader": {"model": "openai:m", "base_url": server.url}}
        build(kit.commit(project))
        project.cli("lock")
        team = [Member(project, "one", chance), Member(kit.clone(project, tmp_path / "two"), "two", chance)]
        team[0].other, team[1].other = team[1], team[0]
        for _ in range(STEPS):
            member, act = chance.choice(team), chance.choice(ACTS)
            print(member.system, act)
            getattr(member, act)()
            member.check()
    assert team[0].shown or team[1].shown
