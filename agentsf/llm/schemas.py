"""JSON schemas with a limit on every string, list and number, so that a constrained reply has an end."""

import json
from functools import lru_cache
from typing import Any

Schema = dict[str, Any]

_LIMITS = {"string": ("minLength", "maxLength", 200), "array": ("minItems", "maxItems", 8)}
_LARGEST_NUMBER = 10**9
_NUMBER_LENGTH = 16


@lru_cache(maxsize=256)
def bounded_schema(model: Any) -> Schema:
    """A pydantic model's schema with references written out, and default limits where it sets none."""
    schema = model.model_json_schema()
    return _bounded(schema, schema.pop("$defs", {}))


def _bounded(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    if "$ref" in schema:
        return _bounded(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    schema = {key: value for key, value in schema.items() if key not in ("title", "default", "discriminator")}
    if "oneOf" in schema:
        schema["anyOf"] = schema.pop("oneOf")
    for key in schema.keys() & {"anyOf", "prefixItems"}:
        schema[key] = [_bounded(part, definitions) for part in schema[key]]
    if "items" in schema:
        schema["items"] = _bounded(schema["items"], definitions)
    kind = None if schema.keys() & {"enum", "const"} else schema.get("type")
    if kind == "object":
        fields = {name: _bounded(part, definitions) for name, part in schema.get("properties", {}).items()}
        schema.update(properties=fields, required=list(fields), additionalProperties=False)
    elif kind in _LIMITS:
        least, most, default = _LIMITS[kind]
        schema.setdefault(most, max(default, schema.get(least, 0)))
    elif kind in ("integer", "number"):
        if "exclusiveMinimum" not in schema:
            schema.setdefault("minimum", -_LARGEST_NUMBER)
        if "exclusiveMaximum" not in schema:
            schema.setdefault("maximum", _LARGEST_NUMBER)
    return schema


def longest_json(schema: Schema) -> int:
    """The most characters in a value of a bounded schema."""
    if "const" in schema or "enum" in schema:
        return max(len(json.dumps(value)) for value in schema.get("enum") or [schema["const"]])
    if "anyOf" in schema:
        return max(map(longest_json, schema["anyOf"]))
    match schema.get("type"):
        case "object":
            return 2 + sum(len(name) + 6 + longest_json(part) for name, part in schema["properties"].items())
        case "array":
            item = max(map(longest_json, schema.get("prefixItems") or [schema.get("items", {})]))
            return 2 + int(schema["maxItems"]) * (item + 2)
        case "string":
            return 2 + int(schema["maxLength"])
    return _NUMBER_LENGTH
