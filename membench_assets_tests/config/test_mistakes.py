"""A mistake in the config gets one message, which names the file and the place."""

import pytest

from membench_assets.config import ConfigFile
from membench_assets.errors import MembenchError

CLEAN = """\
benchmarks:
  sample: {format: locomo, path: sample.json, tuning: 0.4}
systems:
  words:
    kind: bm25
    recall: {k: 3}
readers:
  small: {model: "openai:m", base_url: "http://127.0.0.1:9/v1"}
"""


def write(project, content):
    project.config = None
    (project.root / "membench.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return project


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("recall: {k: 3}", "recal: {k: 3}", ":6: systems.words.recal: unknown key `recal`; did you mean `recall`?"),
        ("{k: 3}", "{k: many}", ":6: systems.words.recall.k: expected a valid integer"),
        ("{k: 3}", "{k: 0}", ":6: systems.words.recall.k: expected greater than 0"),
        ("kind: bm25", "kind: bm52", ":4: systems.words: unknown kind `bm52`; did you mean `bm25`?"),
        ("kind: bm25", "kind: nowhere:Mine", ":4: systems.words: "),
        ("readers:", "reader:", ":7: reader: unknown section `reader`; did you mean `readers`?"),
        ("tuning: 0.4", "tuning: 40", ":2: benchmarks.sample.tuning: expected a share"),
        ("format: locomo, ", "", ":2: benchmarks.sample: unknown benchmark `sample`"),
        ('{model: "openai:m",', '{systems: [word], model: "openai:m",', ":8: readers.small.systems: unknown system"),
        ('{model: "openai:m",', '{prompt: no.txt, model: "openai:m",', ":8: readers.small.prompt: Cannot read"),
        ("    kind: bm25", "\tkind: bm25", ":5: not valid YAML"),
        ("    recall", "    kind: full\n    recall", ":6: systems.words.kind: this key is already on line 5"),
        ("kind: bm25", "version: 2026-13-45\n    kind: bm25", ":5: systems.words.version: `2026-13-45` is not a date"),
        ("  words:", "  ../../words:", ":4: systems.../../words: a name has up to 60 letters"),
        ("  small:", "  self:", ":8: readers.self: the name `self` is reserved"),
        ("  words:", "  a-b: {kind: none}\n  A_b:", ":5: systems.A_b: this name differs from `a-b` only in case"),
    ],
)
def test_a_mistake_is_placed(project, right, wrong, message):
    assert right in CLEAN
    result = write(project, CLEAN.replace(right, wrong)).cli("plan", exit_code=1)
    assert f"membench.yaml{message}" in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.4", '"40%"').replace("kind: bm25", "kind: BM25").replace("k: 3", 'k: "3"'),
        CLEAN.replace("0.4", '"0,4"').replace("\nsystems", "\n\n# mine\nsystems") + "judges:\n",
    ],
)
def test_a_config_as_people_save_it_means_the_same(project, saved):
    def recipes(content):
        return {str(artifact): artifact.code_version for artifact in write(project, content).graph().artifacts}

    assert recipes(saved) == recipes(CLEAN)


def test_aliases_that_expand_without_end_are_refused(tmp_path):
    levels = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    levels += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    (tmp_path / "c.yaml").write_text("\n".join(levels))
    with pytest.raises(MembenchError, match="aliases expanded"):
        ConfigFile(tmp_path / "c.yaml")


def test_a_folder_with_no_config_says_how_to_start(project):
    project.config = None
    assert "membench init" in project.cli("run", exit_code=1).stderr


def test_init_does_not_write_over_a_project(project):
    assert "membench.yaml exists already" in project.cli("init", project.root, exit_code=1).stderr
