"""Each kind of probe catches the fault that it is for, and only a system with that fault."""

import json

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.config import Workspace
from membench_assets.store.files import fingerprint

KINDS = ("update", "forget", "isolation", "time")

# It knows the probes' sentences, so it passes all of them unless it is given a fault.
SOURCE = r"""
import re
from datetime import datetime

class Mine:
    def __init__(self, fault=None, retold=False):
        self.fault, self.retold = fault, retold

    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items += [item for item in items if not re.search("walked|neighbour", item.text)]

    def forget(self, ids):
        self.items = [item for item in self.items if item.id not in ids or self.fault == "forget"]

    def query(self, question, budget, user):
        thing, day = re.search(r"(?:my|Which) (.+?)(?: now| do I recommend| on (.+))?\?", question).groups()
        found = [item for item in self.items if re.search(rf"\b{thing}\b", item.text)]
        if user and self.fault != "isolation":
            found = [item for item in found if item.user == user]
        if day:
            then = [item for item in found if item.date <= datetime.strptime(day, "%d %B %Y")]
            found = found if self.fault == "time" else then[-1:]
        if "now" in question and self.fault != "update":
            found = found[-1:]
        return [" ".join(reversed(item.text.upper().split())) for item in found] if self.retold else found
"""


def test_a_leaky_system_fails_its_kind_of_probe_and_the_oracle_passes_all(project):
    (project.root / "mine.py").write_text(SOURCE)
    own = {"kind": "mine:Mine", "incremental": True, "in_process": True}
    project.config = {
        "benchmarks": {"timeline-probes": {"histories": 2, "sessions": 12}},
        "systems": {"oracle": {}, "sound": own, "sound-retold": own | {"ingest": {"retold": True}}}
        | {kind: own | {"ingest": {"fault": kind}} for kind in KINDS}
        | {f"{kind}-retold": own | {"ingest": {"fault": kind, "retold": True}} for kind in KINDS},
    }
    project.cli("run")
    rows = json.loads(project.cli("leaderboard", "--format", "json").stdout)
    found = {(row["system"], row["metric"], row["question_type"]): row["value"] for row in rows}

    for system in project.config["systems"]:
        for kind in KINDS:
            by_text = found[system, "leak_by_text", kind]
            # The questions before a fact is forgotten count too, once another has been.
            assert by_text >= (0.5 if kind == "forget" else 1) if system.startswith(kind) else by_text == 0
            if system.endswith("retold"):
                assert (system, "leak_by_id", kind) not in found
            else:
                assert (found[system, "leak_by_id", kind], found[system, "evidence_all", kind]) == (by_text, 1)


def test_the_seed_alone_decides_them(tmp_path):
    def made(**settings):
        benchmark = create_benchmark("timeline-probes", settings)
        return benchmark.dataset_recipe(), list(benchmark.load(Materials(Workspace(tmp_path))))

    (recipe, cases), (other_recipe, others) = made(histories=2), made(histories=2, seed=1)
    assert recipe != other_recipe and cases[0].history != others[0].history
    assert made(histories=1)[1] == cases[:4]
    assert fingerprint(cases)[:16] == "8ee9cb374c612320"  # bump its VERSION if this changes
