"""What a call costs, in US dollars. None means that the price is not known."""

from functools import cache
from typing import Any

from membench_assets.llm.providers.base import Completion
from membench_assets.llm.settings import ModelSettings


def cost_of(model: ModelSettings, completion: Completion) -> float | None:
    """The cost of a completion's tokens, at the model's own `price` or else at the listed one."""
    input_tokens, output_tokens = completion.input_tokens, completion.output_tokens
    if model.provider == "local" and model.price is None:
        return 0.0
    if input_tokens is None or output_tokens is None:
        return None
    cached_tokens = min(completion.cached_tokens, input_tokens)
    if price := model.price:
        return price.cost(input_tokens, output_tokens, cached_tokens)
    places = model.service.vendor, model.base_url
    listed = (completion.model and _listing(completion.model, *places)) or _listing(model.model_name, *places)
    if not listed:
        return None
    from genai_prices import Usage

    usage = Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cached_tokens,
        cache_write_tokens=min(completion.cache_write_tokens, input_tokens - cached_tokens),
    )
    context = {"processing": "batch"} if completion.batched else None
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
