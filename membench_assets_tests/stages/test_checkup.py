import pytest

from membench_assets.config import Workspace
from membench_assets.llm import ModelClient
from membench_assets.stages.checkup import check_system, run_check
from membench_assets.systems.base import Services
from membench_assets_tests.systems.kit import own_system, returning

RANKED = "sorted(self.items, key=lambda item: -len(set(question.split()) & set(item.text.split())))"
SAVE = "def save(self, folder): (folder / 'items').write_bytes(__import__('pickle').dumps(self.items))\n"
LOAD = "def load(self, folder): self.items = __import__('pickle').loads((folder / 'items').read_bytes())\n"
NEVER_RESETS = "items = []\ndef reset(self): pass"


@pytest.fixture
def services(tmp_path):
    with ModelClient(Workspace(tmp_path)) as calls:
        yield Services(Workspace(tmp_path), calls)


def test_a_sound_system_passes_every_check(services):
    findings = list(check_system(own_system(services, returning(RANKED, SAVE + LOAD)), services))
    assert [(finding.check, finding.outcome) for finding in findings] == [
        (check, "pass") for check in ("items", "isolation", "dates", "budget", "determinism", "saving")
    ]


@pytest.mark.parametrize(
    ("check", "source", "returns", "detail"),
    [
        ("items", returning("[i for i in self.items if i.date.year]"), "passages", "AttributeError"),
        ("items", returning("[self.items[0]]"), "passages", "IndexError"),
        ("isolation", returning("[i.text for i in self.items]", NEVER_RESETS), "passages", "from the case before"),
        ("isolation", returning("self.items", NEVER_RESETS), "passages", "not in this case's history"),
        ("isolation", returning("[i.id for i in self.items]", NEVER_RESETS), "passages", "this history has 2 items"),
        ("isolation", returning("str(self.items)", NEVER_RESETS), "answer", "from the case before"),
        ("dates", returning("[i.text.upper() for i in self.items]"), "passages", "has no date"),
        ("dates", returning("[{'text': i.text, 'date': i.date.now()} for i in self.items]"), "passages", "the clock"),
        ("budget", returning("str(self.items)"), "prompt", "of a budget of 100"),
        ("budget", returning("[' '.join(i.text for i in self.items)]"), "passages", "short passages, best first"),
        ("determinism", returning("[str(__import__('random').random())]"), "passages", "the second time"),
        ("determinism", returning("list({i.text for i in self.items})"), "passages", "a new process"),
        ("saving", returning(RANKED, SAVE + "def load(self, folder): pass"), "passages", "loaded memory"),
    ],
)
def test_each_fault_is_caught(services, monkeypatch, check, source, returns, detail):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    finding = run_check(check, own_system(services, source, returns=returns), services)
    assert finding.outcome == "fail" and detail in finding.detail


@pytest.mark.parametrize("check", ["isolation", "dates", "budget", "saving"])
def test_a_check_that_could_not_fail_does_not_pass(services, check):
    assert run_check(check, own_system(services, returning("[]")), services).outcome == "skip"
