"""A small project with a reader and a judge, for tests and benchmarks that break its runs."""

import random
import signal
import subprocess
import zlib

AT_ONCE = 4


def reply(prompt):
    """The same for the same prompt, and different for another, so that a reply in the wrong row would show."""
    number = zlib.crc32(prompt.encode())
    return f'{{"label": "{"CORRECT" if number % 2 else "WRONG"}"}}' if "CORRECT" in prompt else f"reply {number}"


def configure(project, server, **settings):
    model = {"model": "openai:m", "base_url": server.url, "concurrency": AT_ONCE, **settings}
    project.config["systems"] = {"bm25": {"recall": {"k": 3}}}
    project.config["readers"] = {"r": model}
    project.config["judges"] = {"j": model}
    return project


def outputs(project):
    names = ("recalls.jsonl", "evidence.jsonl", "r/answers.jsonl", "r/metrics/grades.jsonl", "r/j/grades.jsonl")
    return {name: (project.results / "sample/all/bm25" / name).read_bytes() for name in names}


def kill_at_random(project, seed, steps=11):
    """Kill a run a little after one of its steps, chosen by `seed`. Returns whether it was still running."""
    chance = random.Random(seed)
    with project.start("run") as process:
        for _ in range(chance.randint(1, steps)):
            process.stdout.readline()
        try:
            process.wait(chance.uniform(0, 0.5))
        except subprocess.TimeoutExpired:
            process.kill()
    return process.returncode == -signal.SIGKILL
