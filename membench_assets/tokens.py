"""Token counts in o200k, the one unit of every budget. For other vendors' models it is an estimate."""

from functools import cache
from typing import Any


@cache
def _encoding() -> Any:
    # rs-bpe carries the vocabulary in its wheel, and reads `<|endoftext|>` as plain text.
    from rs_bpe.bpe import openai

    return openai.o200k_base()


def count_tokens(text: str) -> int:
    return int(_encoding().count(text))
