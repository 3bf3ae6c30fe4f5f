"""NLTK's Porter stemmer, without the seconds that `import nltk` spends on SciPy, scikit-learn and pandas."""

import builtins
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any


class _RestOfNltk:
    """The stemmer's file takes from it only an abstract base class, and helpers for its demo."""

    def __getattr__(self, name: str) -> type:
        return object


def _import(name: str, *rest: Any) -> Any:
    return _RestOfNltk() if name.partition(".")[0] == "nltk" else __import__(name, *rest)


@cache
def stemmer() -> Callable[[str], str]:
    path = Path(str(distribution("nltk").locate_file("nltk/stem/porter.py")))
    module: dict[str, Any] = {"__name__": "porter", "__builtins__": vars(builtins) | {"__import__": _import}}
    exec(compile(path.read_text(encoding="utf-8"), str(path), "exec"), module)
    return lru_cache(maxsize=1 << 16)(module["PorterStemmer"]().stem)
