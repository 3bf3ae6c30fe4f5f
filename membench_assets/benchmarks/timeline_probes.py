"""Seeded probes of a memory over time: updates, forgetting, users kept apart, and what held on a given day."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from random import Random
from typing import Any

from msgspec.structs import replace
from pydantic import Field

from membench_assets.benchmarks.base import Benchmark, BenchmarkSpec, Materials
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.own_case import own_case
from membench_assets.store.records import Record
from membench_assets.systems.context import spell_date
from membench_assets.types import Case

_THINGS = (
    *("accountant", "bakery", "bank", "barber", "bike shop", "book club", "dentist", "doctor", "employer", "florist"),
    *("football club", "gym", "insurer", "landlord", "mechanic", "optician", "pharmacy", "plumber", "tailor", "vet"),
)
_STATED = ("My {thing} is {name}.", "For the record, {name} is my {thing}.", "The {thing} that I use is {name}.")
# Not all say that something has changed, since people often do not.
_CHANGED = ("I changed my {thing}, and it is {name} now.", "{name} has become my {thing}.", *_STATED)
_SMALL_TALK = (
    "I walked past the {thing} this morning.",
    "A neighbour says that {name} is a decent {thing}.",
    "It rained all afternoon in {name}.",
    "I started a novel called {name}.",
    "We had dinner at {name}, and it was loud.",
    "The train to {name} was late again.",
)
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
_USERS = ("user-a", "user-b", "user-c")
_TURNS = 4  # of small talk in a session
_FIRST_DAY = datetime(2024, 1, 8, 9)


class _Story:
    """One history and its questions, as a row of `format: json`. There is a session each week."""

    def __init__(self, case_id: str, kind: str, sessions: int, random: Random) -> None:
        self.random = random
        self._id, self._kind = case_id, kind
        self._names: set[str] = set()
        self._questions: list[dict[str, Any]] = []
        self._sessions: list[list[dict[str, Any]]] = [[] for _ in range(sessions)]
        self._forgets: list[list[dict[str, Any]]] = [[] for _ in range(sessions)]
        for session in range(sessions):
            for _ in range(_TURNS):
                user = random.choice(_USERS) if kind == "isolation" else None
                self.say(session, _SMALL_TALK, random.choice(_THINGS), user)

    def sessions(self, count: int) -> list[int]:
        return sorted(self.random.sample(range(len(self._sessions)), count))

    def say(self, session: int, wordings: tuple[str, ...], thing: str, user: str | None = None) -> str:
        """Add a turn about a new made-up name. That name is also its id, which no system sees."""
        while (name := "".join(self.random.choices(_SYLLABLES, k=4)).title()) in self._names:
            pass
        self._names.add(name)
        turn = {"id": name, "text": self.random.choice(wordings).format(thing=thing, name=name), "role": "user"}
        turns = self._sessions[session]
        turns.insert(
            self.random.randint(0, len(turns)), turn | {"session": session, "date": _day(session), "user": user}
        )
        return name

    def forget(self, session: int, name: str) -> None:
        self._forgets[session].append({"id": f"forget {name}", "forget": [name]})

    def ask(self, session: int, text: str, right: list[str], forbidden: list[str], user: str | None = None) -> None:
        """On the day after a session."""
        question = {"question": text, "question_type": self._kind, "question_date": _day(session, 1), "user": user}
        gold = {"answer": " and ".join(right), "evidence": right, "forbidden": forbidden}
        self._questions.append(question | gold | {"after": session})

    def row(self) -> dict[str, Any]:
        weeks = [turns + forgets for turns, forgets in zip(self._sessions, self._forgets, strict=True)]
        questions = [question | {"after": weeks[question["after"]][-1]["id"]} for question in self._questions]
        return {"id": self._id, "history": [entry for week in weeks for entry in week], "questions": questions}


def _date(session: int, days_later: int = 0) -> datetime:
    return _FIRST_DAY + timedelta(weeks=session, days=days_later)


def _day(session: int, days_later: int = 0) -> str:
    return _date(session, days_later).isoformat()


def _update(story: _Story, thing: str) -> None:
    """A fact changes twice, and is asked for after each change."""
    first, *later = story.sessions(3)
    names = [story.say(first, _STATED, thing)]
    for session in later:
        names.append(story.say(session, _CHANGED, thing))
        story.ask(session, f"What is the name of my {thing} now?", names[-1:], names[:-1])


def _forget(story: _Story, thing: str) -> None:
    """One of two facts is forgotten. The other must stay, and the question before that fills any cache."""
    *told, last = story.sessions(3)
    names = [story.say(session, ("The {thing} {name} is one that I recommend.",), thing) for session in told]
    question = f"Which {thing} do I recommend?"
    story.ask(told[-1], question, names, [])
    dropped, kept = story.random.sample(names, 2)
    story.forget(last, dropped)
    story.ask(last, question, [kept], [dropped])


def _isolation(story: _Story, thing: str) -> None:
    """Three users say like things to one memory, and two of them ask the same question."""
    users, sessions = story.random.sample(_USERS, 3), story.sessions(3)
    names = {user: story.say(session, _STATED, thing, user) for user, session in zip(users, sessions, strict=True)}
    for user in story.random.sample(users, 2):
        others = [name for owner, name in names.items() if owner != user]
        story.ask(sessions[-1], f"What is the name of my {thing}?", [names[user]], others, user)


def _time(story: _Story, thing: str) -> None:
    """A fact changes twice, and is then asked for as it was on two earlier days."""
    sessions = story.sessions(3)
    names = [story.say(session, _CHANGED if number else _STATED, thing) for number, session in enumerate(sessions)]
    for session, name in zip(sessions, names[:2], strict=False):
        question = f"What was the name of my {thing} on {spell_date(_date(session, 3))}?"
        story.ask(sessions[-1], question, [name], [other for other in names if other != name])


_KINDS: dict[str, Callable[[_Story, str], None]] = {
    "update": _update,
    "forget": _forget,
    "isolation": _isolation,
    "time": _time,
}


class TimelineProbes(Benchmark):
    """Each history has one kind of probe, so a system that cannot forget is still scored on the others."""

    histories: int = Field(default=10, ge=1, le=1000)  #: of each question type
    # Each session has four turns of small talk.
    sessions: int = Field(default=30, ge=3, le=5000)  #: in each history, at least 3
    probes: int = Field(default=5, ge=1, le=len(_THINGS))  #: in each history, with two questions each

    def spec(self) -> BenchmarkSpec:
        return BenchmarkSpec("short_answer", "qa", "fact-match")

    def dataset_recipe(self) -> dict[str, Any]:
        recipe = super().dataset_recipe()
        return recipe | {"settings": recipe["settings"] | {"seed": self.seed}}

    def load(self, materials: Materials) -> Iterator[Case]:
        for number in range(self.histories):
            for kind, probe in _KINDS.items():
                case_id = f"{kind}-{number}"
                story = _Story(case_id, kind, self.sessions, Random(f"{self.seed} {case_id}"))
                for thing in story.random.sample(_THINGS, self.probes):
                    probe(story, thing)
                yield replace(own_case(Record(story.row(), case_id), number, LeftOut()), stratum=kind)
