"""The base of every group of settings."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from membench_assets.registry import unknown


def _asset_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    if wrong := [key for key in keys if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", key, re.ASCII)]:
        raise ValueError(f"expected the key of a Dagster asset, such as search/index, not {wrong[0]!r}")
    return keys


def _listed(value: object) -> object:
    """Accept `a, b` or a bare `a` where a list is meant."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int) else value


Repeats = Annotated[int, Field(ge=1, le=100)]  # independent runs. No recipe has it, so raising it outdates none
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
AssetKeys = Annotated[Names, AfterValidator(_asset_keys)]


class Settings(BaseModel):
    """Frozen, strict about keys, and able to say which of its values can change a result."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    # Fields that cannot change a result. Recipes work by exclusion, so a new field is safe by default.
    OPERATIONAL: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:  # a YAML key with nothing after it
            return {}
        if isinstance(data, Mapping) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    context = {"key": key, "message": unknown("key", str(key), known)}
                    raise PydanticCustomError("unknown_key", "{message}", context)
        return data

    def recipe(self) -> dict[str, Any]:
        """The settings that differ from their defaults and can change a result, as JSON."""
        recipe: dict[str, Any] = without_prices(self.format_1_recipe())
        return recipe

    def format_1_recipe(self) -> dict[str, Any]:
        """The same with the prices of models, as format 1 had it."""
        recipe = self.model_dump(mode="json", exclude_defaults=True, exclude=set(self.OPERATIONAL))
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if isinstance(value, Settings) and name not in self.OPERATIONAL:
                recipe[name] = value.format_1_recipe()
                if isinstance(field.default, Settings) and recipe[name] == field.default.format_1_recipe():
                    del recipe[name]
        return recipe


def without_prices(value: Any) -> Any:
    """JSON without the price of any model in it, also of one among the settings of a user's class."""
    if isinstance(value, list):
        return list(map(without_prices, value))
    if not isinstance(value, dict):
        return value
    price = value.get("price")
    priced = "model" in value and isinstance(price, dict) and price.keys() <= {"input", "output", "cached_input"}
    return {key: without_prices(one) for key, one in value.items() if not (priced and key == "price")}
