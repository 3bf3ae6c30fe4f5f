"""A tiny benchmark, and one scripted model that plays the reader, the prompt model and the judge."""

import json
import re
from collections import defaultdict
from itertools import count

CANARY = "zanzibar"
BRIEF = "Give the bare code, in one word."
TUNING, HELD_OUT = range(16), range(16, 20)


def set_up(project, server):
    def row(number):
        code = CANARY if number in HELD_OUT else f"code{number}x"
        question = f"What opens locker {number}?" + (f" Is it {CANARY}?" if number in HELD_OUT else "")
        return {"id": f"q{number}", "context": f"Locker {number} takes {code}.", "question": question, "answer": code}

    (project.root / "lockers.jsonl").write_text("".join(json.dumps(row(n)) + "\n" for n in (*TUNING, *HELD_OUT)))
    (project.root / "tuning.txt").write_text("".join(f"q{number}\n" for number in TUNING))
    project.config = {
        "benchmarks": {"lockers": {"format": "jsonl", "path": "lockers.jsonl", "tuning": "tuning.txt"}},
        "systems": {"full": {}},
        "readers": {"small": {"model": "openai:reader", "base_url": server.url, "retries": 0, "max_tokens": 20}},
    }


def is_proposal(prompt):
    return "Your output fields are" in prompt


def model(prompt, draw=0):
    """As a reader it is wordy, more so for some lockers, until it is told or shown how to be brief."""
    if is_proposal(prompt):
        return proposal(prompt)
    if "Write one word: yes or no" in prompt:
        return "no" if "perhaps" in prompt else "yes"
    number = int(re.findall(r"What opens locker (\d+)", prompt)[-1])
    return f"code{number}x" + ("" if BRIEF in prompt or "Example 1" in prompt else " perhaps" * ((number + draw) % 4))


def sampling_model():
    """Its answer varies when a prompt comes again, which the cache lets through only for a sample."""
    draws = defaultdict(count)
    return lambda prompt: model(prompt, next(draws[prompt]))


def proposal(prompt, instruction=BRIEF):
    fields = re.findall(r"^\d+\. `(\w+)`", prompt.partition("Your output fields are")[2].split("\n\n")[0], re.M)
    values = {name: instruction if "instruction" in name else "Noted." for name in fields}
    if "module_advice" in values:
        values["module_advice"] = f'<entry key="reader">{instruction}</entry>'
    return "\n".join(f"<{name}>\n{value}\n</{name}>" for name, value in values.items())
