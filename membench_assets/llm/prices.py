"""What a call costs, in US dollars. None means that the price is not known."""

from functools import cache
from typing import Any

from membench_assets.llm.settings import ModelSettings


def cost_of(
    model: ModelSettings,
    input_tokens: int | None,
    output_tokens: int | None,
    *,
    cached_tokens: int = 0,
    cache_write_tokens: int = 0,
    batched: bool = False,
    answered_by: str | None = None,
) -> float | None:
    """`input_tokens` includes those read from and written to the provider's prompt cache."""
    if model.provider == "local" and model.price is None:
        return 0.0
    if input_tokens is None or output_tokens is None:
        return None
    cached_tokens = min(cached_tokens, input_tokens)
    if price := model.price:
        cached_price = price.input if price.cached_input is None else price.cached_input
        fresh = input_tokens - cached_tokens
        return (fresh * price.input + cached_tokens * cached_price + output_tokens * price.output) / 1e6
    listed = (answered_by and _listing(answered_by, model.service.vendor, model.base_url)) or _listing(
        model.model_name, model.service.vendor, model.base_url
    )
    if not listed:
        return None
    from genai_prices import Usage

    usage = Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cached_tokens,
        cache_write_tokens=min(cache_write_tokens, input_tokens - cached_tokens),
    )
    context = {"processing": "batch"} if batched else None
    return float(listed.model.calc_price(usage, listed.provider, price_context=context).total_price)


@cache
def _listing(name: str, vendor: str | None, url: str | None) -> Any:
    """The model in genai-prices' bundled table: at the host that serves it if that is listed, or else its vendor."""
    from genai_prices import Usage, calc_price

    places: list[dict[str, Any]] = [{"provider_api_url": url}, {"provider_id": vendor}]
    for where in places:
        if all(where.values()):
            try:
                return calc_price(Usage(), name, **where)
            except LookupError:
                continue
    return None
