"""A made-up benchmark, pipelines for it, and a scripted model that proposes them and reads."""

import json
import re

from membench_assets_tests.projects import Project

CANARY = "canaryzq"
QUESTIONS = 30

# It finds the first ten facts of a history, and no others.
WEAK = """\
class Weak:
    def reset(self):
        self.items = []

    def ingest(self, items):
        self.items = items

    def query(self, question, budget):
        return self.items[:10]
"""


def pipeline(returned, before="pass"):
    """A reply that proposes `WEAK` with another `query`. `found` is the item that answers the question."""
    query = f"found = [i for i in self.items if question.split()[-2] in i.text.split()]\n        {before}\n        "
    source = WEAK.replace("Weak", "Pipeline").replace("return self.items[:10]", f"{query}return {returned}")
    return f"**Return {returned}**\n\n```python\n{source}```\n"


def case(name):
    facts = range(QUESTIONS)
    return {
        "id": name,
        "history": [{"text": f"In {name} the box{n} holds {name}{n} marbles"} for n in facts],
        "questions": [
            {"question": f"In {name}, what does box{n} hold?", "answer": f"{name}{n} marbles", "evidence": [n]}
            for n in facts
        ],
    }


def boxes(root):
    """A project with two tuning cases, as LoCoMo has, and a held-out one that has the canary in every text."""
    project = Project(root)
    (root / "boxes.jsonl").write_text("".join(json.dumps(case(name)) + "\n" for name in ("oslo", "lima", CANARY)))
    (root / "tuning.txt").write_text("oslo\nlima\n")
    (root / "weak.py").write_text(WEAK)
    project.config = {"benchmarks": {"boxes": {"format": "jsonl", "path": "boxes.jsonl", "tuning": "tuning.txt"}}}
    project.config["evolve"] = {"allow_few_cases": True}
    return project


def iteration_of(prompt):
    return int(found[1]) if (found := re.search(r"This is iteration (\d+)\.", prompt)) else None


def shown_city(prompt):
    return re.search(r"Question: In (\w+),", prompt)[1]


def scripted(*proposals):
    """Each proposal is a reply, or a function of the prompt. Any other prompt is a reader's."""

    def reply(prompt):
        if iteration := iteration_of(prompt):
            proposal = proposals[iteration - 1]
            return proposal(prompt) if callable(proposal) else proposal
        box = re.search(r"what does (box\d+) hold", prompt)[1]
        return found[1] if (found := re.search(rf"the {box} holds (\w+ marbles)", prompt)) else "unknown"

    return reply


def log_of(folder):
    return [json.loads(line) for line in (folder / "loop_log.jsonl").read_text().splitlines()]
