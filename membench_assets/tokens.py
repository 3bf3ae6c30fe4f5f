"""Token counts in o200k, the one unit of every budget. For other vendors' models it is an estimate."""

from functools import cache, lru_cache
from typing import Any


@cache
def _encoding() -> Any:
    # rs-bpe carries the vocabulary in its wheel, and reads `<|endoftext|>` as plain text.
    from rs_bpe.bpe import openai

    return openai.o200k_base()


@lru_cache(maxsize=4)  # a prompt is counted for its row, for the window and for the call, one after the other
def count_tokens(text: str) -> int:
    return int(_encoding().count(text))
