"""A tool's arguments: the flat schema that clients see, and forgiving but exact parsing of what they send."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.caller_values import clean_value
from wiki_kb.formats.suggestions import did_you_mean, near_matches

# Some client or model provider rejects every other keyword.
_PORTABLE_KEYWORDS = ("type", "description", "enum", "required")
STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Arguments:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._tool = function.__name__
        hints = get_type_hints(function, include_extras=True)
        _, *parameters = inspect.signature(function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters
        }
        self._model: type[BaseModel] = create_model(self._tool, __config__=STRICT, **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        full = self._model.model_json_schema()
        return {"properties": {}, **_flatten(full, full.get("$defs", {}))}

    def parse(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        fields = self._model.model_fields
        for name in arguments:
            if name not in fields:
                near = did_you_mean(near_matches(name[:100], fields))
                known = ", ".join(fields) or "no arguments"
                raise InvalidInputError(f"{self._tool} has no argument {name[:100]!r}.{near} It takes: {known}.")
        # Clients send "" or null for an option that they mean to leave out.
        given = {
            name: clean_value(name, value)
            for name, value in arguments.items()
            if value is not None and (value != "" or fields[name].is_required())
        }
        try:
            return dict(self._model.model_validate(given))
        except ValidationError as error:
            faults = "; ".join(_describe(fault) for fault in error.errors()[:5])
            raise InvalidInputError(f"Invalid arguments for {self._tool}: {faults}.") from None


def _describe(fault: Mapping[str, Any]) -> str:
    name = ".".join(map(str, fault["loc"]))
    match fault["type"]:
        case "missing":
            return f"`{name}` is required"
        case "string_too_short":
            return f"`{name}` must not be empty"
        case "string_too_long":
            return f"`{name}` is too long: the limit is {fault['ctx']['max_length']:,} characters"
    return f"`{name}`: {fault['msg'].removeprefix('Value error, ')}"


def _flatten(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if choices := node.get("anyOf"):
        node = {**next(choice for choice in choices if choice.get("type") != "null"), **node}
    if reference := node.get("$ref"):
        node = {**definitions[reference.rpartition("/")[2]], **node}
    flat = {keyword: node[keyword] for keyword in _PORTABLE_KEYWORDS if keyword in node}
    if "items" in node:
        flat["items"] = _flatten(node["items"], definitions)
    if "properties" in node:
        flat["properties"] = {name: _flatten(child, definitions) for name, child in node["properties"].items()}
    return flat
