import json
import re

import pytest

from membench_assets.hygiene.events import Look
from membench_assets.hygiene.ledger import Ledger
from membench_assets.tokens import count_tokens
from membench_assets_tests.servers.base import Response, Scripted
from membench_assets_tests.servers.openai import OpenAIServer

PEOPLE = ("ann", "bo", "cy", "di")


def shown(prompt):
    return [json.loads(line) for line in prompt.splitlines() if line.startswith('{"id"')]


def written(*drafts):
    return json.dumps(
        {"questions": [dict(zip(("question", "answer", "evidence"), one, strict=True)) for one in drafts]}
    )


def scripted(prompt):
    """Drafts one question about an excerpt's first message, and knows nothing but the capital of France."""
    if not (messages := shown(prompt)):
        return "It is Paris, of course." if "France" in prompt else "No idea"
    who, number, code = re.match(r"(\w+) has locker (\d+) with the code (\w+)", messages[0]["text"]).groups()
    return written((f"What opens locker {number} of {who}?", code, [1]))


class Drafting:
    def __init__(self, project, server):
        self.project, self.server = project, server
        self.log, self.output = project.root / "log.jsonl", project.root / "drafts.json"
        self.write_log(PEOPLE, sessions=1)

    def write_log(self, people, sessions, filler=""):
        def row(who, number):
            texts = f"{who} has locker {number} with the code k{who}{number}z. {filler}", "Paris is in France."
            return {"user": who, "messages": [{"role": "user", "content": text} for text in texts]}

        self.log.write_text("".join(json.dumps(row(who, n)) + "\n" for who in people for n in range(sessions)))

    def __call__(self, *flags, source=None, output=None, exit_code=0):
        places = "-o", output or self.output, "--cache-dir", self.project.root / "cache"
        model = "--model", "writer", "--relay", self.server.url
        return self.project.cli("draft", source or self.log, *places, *model, *flags, exit_code=exit_code)

    def questions(self, path=None):
        return {row["id"]: row["questions"] for row in json.loads((path or self.output).read_text())}


@pytest.fixture
def draft(project):
    with OpenAIServer(scripted) as server:
        yield Drafting(project, server)


def counts(result):
    rows = re.findall(r"^(?:dropped: )?([a-z ]+?) +(\d+)$", result.stdout, re.MULTILINE)
    return {reason: int(count) for reason, count in rows if count != "0"}


def test_a_dry_run_bounds_the_calls_and_a_second_run_makes_none(draft):
    assert "at most 16," in draft("--dry-run").stdout
    assert not draft.server.requests
    assert not (draft.project.root / "cache").exists()
    assert counts(draft()) == {"kept": 4}
    first = draft.output.read_bytes()
    case = json.loads(first)[0]
    [question] = case["questions"]
    assert (question["answer"], question["evidence"]) == ("kann0z", [case["history"][0]["id"]])
    assert draft.server.requests[0]["response_format"]["type"] == "json_schema"
    assert not any("code" in prompt for prompt in draft.server.prompts[4:])  # the reader saw no history

    assert "at most 0," in draft("--dry-run").stdout
    assert "0 made, 8 reused" in draft().stderr
    assert (len(draft.server.requests), draft.output.read_bytes()) == (8, first)


GOOD = ("What opens my locker?", "kann0z", [1])


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ([("Which locker is mine?", "0", [1, 3])], "evidence does not exist"),
        ([("Which locker is mine?", "0", [])], "evidence does not exist"),
        ([("Which locker is mine?", "0", [2])], "answer is not in its evidence"),
        ([("Is my locker 0?", "0", [1])], "answer is in the question"),
        ([("Which locker is mine?", None, [1])], "no question or no answer"),
        ([("what opens my locker", "the code kann0z", [1]), ("And my code?", "kann0z", ["1"])], "duplicate"),
        ([("What is the capital of France?", "Paris", [2])], "answered with no history"),
    ],
)
def test_each_drop_is_counted_under_its_reason(draft, bad, reason):
    draft.server.reply = lambda prompt: written(GOOD, *bad) if shown(prompt) else scripted(prompt)
    assert counts(draft("-n", 1)) == {reason: len(bad), "kept": 1}
    assert [one["question"] for one in draft.questions()["ann"]] == [GOOD[0]]


def test_a_judge_finds_a_guess_in_other_words(draft):
    def reply(prompt):
        return ("yes" if "of ann" in prompt else "no") if "Reference answer" in prompt else scripted(prompt)

    draft.server.reply = reply
    assert "at most 28," in draft("--judge-model", "judge", "--dry-run").stdout
    result = draft("--judge-model", "judge", "--reader-model", "reader")
    assert counts(result) == {"answered with no history": 1, "kept": 3}
    assert [one["model"] for one in draft.server.requests] == ["writer"] * 4 + ["reader"] * 4 + ["judge"] * 4


@pytest.mark.parametrize(
    ("failure", "exit_code"), [(Response(400, {"error": {"message": "No"}}), 1), (Scripted("Hm", finish="length"), 0)]
)
def test_a_check_that_failed_is_not_a_pass(draft, failure, exit_code):
    draft.server.reply = lambda prompt: failure if "of ann?" in prompt else scripted(prompt)
    assert counts(draft(exit_code=exit_code)) == {"could not be checked": 1, "kept": 3}
    assert draft.questions()["ann"] == []


def test_a_cap_or_an_unreadable_reply_loses_nothing(draft):
    assert "The cap was reached" in draft("--max-calls", 3, exit_code=1).stderr
    assert not draft.output.exists()
    draft.server.reply = lambda prompt: "Sure!" if shown(prompt) else scripted(prompt)
    result = draft(exit_code=1)
    assert "Excerpts with no drafts (unreadable): 1" in result.stdout
    assert "run again" in result.stderr
    assert sum(map(len, draft.questions().values())) == 3
    draft.server.reply = scripted
    assert "2 made, 6 reused" in draft().stderr
    assert sum(map(len, draft.questions().values())) == 4


def test_excerpts_fit_the_window_and_span_the_history(draft):
    draft.write_log(["ann"], sessions=100, filler="word " * 2000)
    draft("--max-context", 1500, "--questions", 11)
    prompts = [prompt for prompt in draft.server.prompts if shown(prompt)]
    assert max(map(count_tokens, prompts)) <= 1500 - 400
    assert sorted(re.search(r"at most (\d)", prompt)[1] for prompt in prompts) == ["2", "3", "3", "3"]
    assert [one["answer"] for one in draft.questions()["ann"]] == ["kann0z", "kann25z", "kann50z", "kann75z"]
    assert "too small" in draft("--max-context", 500, exit_code=1).stderr


def test_edits_are_never_replaced_and_own_questions_are_kept(draft):
    draft("-n", 2)
    rows = json.loads(draft.output.read_text())
    rows[1]["questions"] = [{"question": "A secret of mine?", "answer": "yes"}]
    draft.output.write_text(edited := json.dumps(rows))
    draft.server.requests.clear()
    assert "perhaps your edits" in draft(exit_code=1).stderr
    assert "also the input" in draft(source=draft.output, exit_code=1).stderr
    assert (draft.output.read_text(), draft.server.requests) == (edited, [])

    more = draft.project.root / "more.json"
    assert counts(draft(source=draft.output, output=more)) == {"duplicate": 1, "kept": 1}
    assert [one.get("drafted_by") for one in draft.questions(more)["bo"]] == [None, "openai:writer"]


def test_a_bad_history_is_refused_before_any_call(draft):
    question = {"question": "Why?", "answer": "So", "evidence": ["gone"]}
    draft.log.write_text(json.dumps({"history": [{"text": "Hi"}], "questions": [question]}))
    assert "names `gone`" in draft(exit_code=1).stderr
    assert not draft.server.requests


def test_forgotten_items_are_not_asked_about_and_a_user_asks_of_their_own(draft):
    history = [
        {"id": "old", "user": "ann", "text": "ann has locker 1 with the code gone"},
        {"user": "bo", "text": "bo has locker 2 with the code kept"},
        {"forget": ["old"]},
    ]
    draft.log.write_text(json.dumps({"id": "gym", "history": history}))
    draft()
    [question] = draft.questions()["gym"]
    assert (question["answer"], question["evidence"], question["user"]) == ("kept", ["1"], "bo")


def test_tables_say_how_many_questions_a_model_wrote(draft, project):
    draft()
    rows = json.loads(draft.output.read_text())
    rows[0]["questions"].append({"question": "Where is Paris?", "answer": "France"})
    rows[1]["questions"] = []
    draft.output.write_text(json.dumps(rows))
    project.config = {"benchmarks": {"mine": {"format": "json", "path": "drafts.json"}}, "systems": ["bm25", "none"]}
    assert "ignored" not in project.cli("run").stderr
    note = "model-written: 3 of 4 questions, with their answers and evidence, were drafted by openai:writer"
    for form in ("table", "md", "csv", "json"):
        assert note in project.cli("leaderboard", "--format", form).stdout
    assert note in (project.results / "report.html").read_text()
    assert note in project.cli("compare", "bm25", "none").stdout
    titles = [line for line in project.cli("leaderboard", "--detail").stdout.splitlines() if line.startswith("mine")]
    assert len(titles) > 2 and all(", model-written: " in title for title in titles)


def test_held_out_cases_reach_the_model_only_as_a_counted_look(draft, project):
    def looks():
        return [(look.split, look.how) for look in Ledger(project.graph().workspace).events(Look)]

    draft()
    project.config = {"benchmarks": {"mine": {"format": "json", "path": "drafts.json", "tuning": 0.5}}}
    more = project.root / "more.json"
    draft.server.requests.clear()
    assert "holds out 2 of these cases" in draft("--overwrite", source=draft.output, output=more, exit_code=1).stderr
    project.cli("extract", "mine", "--output-dir", project.root / "extracted")
    split = json.loads((project.root / "splits" / "mine.split.json").read_text())

    draft(output=more)  # the logs that the file came from
    assert list(draft.questions(more)) == split["tuning"]
    assert not any(f"{who} has" in prompt for prompt in draft.server.prompts for who in split["heldout"])
    assert "is not replaced" in draft(exit_code=1).stderr
    draft("--heldout", "--dry-run", output=more)
    assert looks() == []

    draft("--heldout", output=more)
    assert (len(draft.questions(more)), looks()) == (4, [("heldout", "read")])
