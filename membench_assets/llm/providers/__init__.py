"""The providers. Each is imported, with its SDK, only when a call is sent to it."""

import pkgutil
from typing import cast

from membench_assets.llm.providers.base import Provider
from membench_assets.llm.settings import ModelSettings


def provider_class(model: ModelSettings) -> type[Provider]:
    return cast(type[Provider], pkgutil.resolve_name(f"{__name__}.{model.service.code}"))
