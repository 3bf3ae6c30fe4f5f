"""The process behind the `math` scorer. It answers with scores, or with the reason why there are none."""

from collections.abc import Callable

from math_verify import parse, verify
from math_verify.errors import TimeoutException

_SECONDS = 20  # the library's 5 would let a busy machine change a result


def compare(answers: list[str], reply: str) -> dict[str, float] | str:
    # Outside dollar signs, `2\pi` would be read as 2.
    gold = [form for answer in answers for form in _parse(f"${answer}$")]
    if not gold:
        return "the gold answer is not a mathematical expression"
    said = _parse(reply)
    return {
        "accuracy": float(any(_equal(wanted, form) for wanted in gold for form in said)),
        "parsed": float(bool(said)),
    }


def _parse(text: str) -> list[object]:
    return list(parse(text, parsing_timeout=_SECONDS, raise_on_error=True))


def _equal(gold: object, said: object) -> bool:
    try:
        return bool(verify(gold, said, timeout_seconds=_SECONDS, raise_on_error=True))
    except Exception:  # sympy cannot compare unlike things, such as a set and a matrix
        return False


def serve(receive: Callable[[], tuple[list[str], str]], send: Callable[[object], None]) -> None:
    while True:
        try:
            send(compare(*receive()))
        except TimeoutException:
            send(f"the comparison passed the limit of {_SECONDS} seconds")
