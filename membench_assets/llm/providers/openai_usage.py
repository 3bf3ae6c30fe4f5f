"""The output tokens in the `usage` of Chat Completions, which compatible servers count in different ways."""

from collections.abc import Mapping
from typing import Any


def output_tokens(usage: Mapping[str, Any]) -> int | None:
    """All that is billed as output, thinking included."""
    # The count is cached with the reply, so one stored before `thinking_apart` was added keeps its lower count.
    visible = usage.get("completion_tokens")
    return None if visible is None else int(visible) + thinking_apart(usage)


def thinking_apart(usage: Mapping[str, Any]) -> int:
    """Thinking that `completion_tokens` leaves out, as xAI's does. The sums tell, so this holds through a gateway."""
    prompt, visible, total = (int(usage.get(f"{part}_tokens") or 0) for part in ("prompt", "completion", "total"))
    unexplained = max(0, total - prompt - visible) if prompt else 0
    stated = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens", usage.get("reasoning_tokens"))
    if stated is not None:
        thinking = int(stated)
        return thinking if thinking > visible or thinking <= unexplained else 0
    # Some servers show thinking only in the total. Others put cached prompt tokens there.
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return 0 if cached == unexplained or usage.get("cache_read_input_tokens") else unexplained
