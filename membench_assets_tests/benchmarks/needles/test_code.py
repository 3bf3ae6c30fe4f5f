import hashlib
import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import distribution

import pytest

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Materials
from membench_assets.benchmarks.needles.haystacks.code import CHANGES, DJANGO
from membench_assets.benchmarks.needles.haystacks.packages import modules, wheel
from membench_assets.benchmarks.needles.haystacks.perturb import Perturbation
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.systems.context import Context
from membench_assets.types import Document


@pytest.fixture(scope="module")
def django_cache():
    """The real package, from the installed copy of the pinned release."""
    django = distribution("django")
    assert DJANGO.url == f"django=={django.version}"
    files = [file for file in django.files if file.is_relative_to("django/core/cache") and file.suffix == ".py"]
    return [Document(file.as_posix(), file.read_text()) for file in files]


def test_no_original_name_is_left_and_defaults_change_by_their_line(django_cache):
    text = "\n".join(module.name + module.text for module in Perturbation(CHANGES).code(django_cache))
    assert [name for name in CHANGES if name.lower() in text.lower()] == []
    assert "class FryCache(BenderCache):" in text
    assert re.findall(r'"(NIBBLER|SCRUFFY_LIMIT|KIF_RATIO)", (\d+)', text) == [
        ("NIBBLER", "719"),
        ("SCRUFFY_LIMIT", "417"),
        ("KIF_RATIO", "13"),
    ]


def test_the_changed_cache_still_works(django_cache, tmp_path):
    changes = {old: new for old, new in CHANGES.items() if old != "django"}
    for module in Perturbation(changes).code(django_cache):
        file = tmp_path / module.name.replace("django/core/cache", "changed")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(module.text.replace("django.core.cache", "changed"))
    program = (
        "from changed.backends.locmem import FryCache; cache = FryCache('a', {}); cache.set('k', 5, nibbler=9);"
        "print(cache.get('k'), cache.default_nibbler, cache._scruffy_limit, cache._kif_ratio)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "5 719 417 13\n"


@pytest.mark.parametrize(
    ("changes", "answers"),
    [(CHANGES, ["719", "417", "13"]), (CHANGES | {"300": "811"}, ["811", "417", "13"])],
)
def test_the_fact_occurs_once_even_where_the_code_comes_round_again(django_cache, changes, answers):
    haystack = {"kind": "code_perturbed", "changes": changes}
    benchmark = create_benchmark("needles", {"haystack": haystack, "lengths": "30K", "depths": 0.5})
    cases = list(benchmark.load(Materials(None, list(Perturbation(changes).code(django_cache)))))
    assert [case.gold[0].answers[0] for case in cases] == answers
    for case, answer in zip(cases, answers, strict=True):
        text = Context(case.history).render_all()
        assert text.count("class BenderCache:") > 1
        assert len(re.findall(rf"\b{answer}\b", text)) == 1
        assert f"\n{case.gold[0].details['needle']}\n" in text
        for whole_file in text.split("# planet_express/core/cache/")[1:-1]:
            compile("#" + whole_file, "shown", "exec")


def test_a_default_that_is_not_changed_is_not_asked_about():
    benchmark = create_benchmark("needles", {"haystack": {"kind": "code_perturbed", "changes": {"timeout=300": 5}}})
    assert [(pair.id, pair.answer) for pair in benchmark.all_pairs()] == [("lifetime", "5")]


def test_numbers_change_whole_and_only_once():
    change = Perturbation({"300": "3", "3": "13"}).text
    assert change("f(300, 3, 3000, 0.3, 3.5, x3). It is 3.") == "f(3, 13, 3000, 0.3, 3.5, x3). It is 13."


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Cache": "BenderCache"}, "still holds `Cache`"),
        ({"timeout": "9 lives"}, "must map a name to a name"),
        ({"timeout": "a", "TIMEOUT": "b"}, "listed twice"),
        ({"DummyCache": "RedisCache"}, "the one name `RedisCache`"),
        ({"import": "bring"}, "does not compile"),
    ],
)
def test_changes_that_break_the_code_are_refused(django_cache, changes, message):
    with pytest.raises((ValueError, MembenchError), match=message):
        list(Perturbation(changes).code(django_cache))


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder with one wheel, as pip's only source."""
    file = tmp_path / "index/niah/packages/tiny-1.0-py3-none-any.whl"
    file.parent.mkdir(parents=True)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("tiny/core.py", "SIZE = 1\n")
        archive.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        archive.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    monkeypatch.delenv("MEMBENCH_MIRROR", raising=False)
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": str(file.parent)}.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    return file


def test_pip_fetches_a_package_once_and_its_hash_is_checked(index, tmp_path):
    workspace, size = Workspace(tmp_path), index.stat().st_size
    pin = wheel("tiny", "1.0", hashlib.sha256(index.read_bytes()).hexdigest(), size)
    with pytest.raises(MembenchError, match="lacks the pinned sha256"):
        list(modules(wheel("tiny", "1.0", "0" * 64, size), "tiny", workspace))
    assert list(modules(pin, "tiny", workspace)) == [Document("tiny/core.py", "SIZE = 1\n")]
    index.unlink()
    assert len(list(modules(pin, "tiny", workspace))) == 1
    with pytest.raises(MembenchError, match=r"pip cannot download tiny==2\.0 .*MEMBENCH_MIRROR"):
        list(modules(wheel("tiny", "2.0", pin.sha256, size), "tiny", workspace))
