"""Property values as plain JSON, reached by dotted paths."""

import copy

from google.protobuf import json_format, struct_pb2
from pulumi.runtime.rpc import UNKNOWN


def from_wire(struct):
    return _whole_numbers(json_format.MessageToDict(struct))


def to_wire(properties):
    return json_format.ParseDict(properties, struct_pb2.Struct())


def _whole_numbers(value):
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def at(properties, path):
    """The value at `path`; unknown below an unknown, and None where there is nothing."""
    value = properties
    for key in path.split("."):
        if value == UNKNOWN:
            break
        value = value.get(key) if isinstance(value, dict) else None
    return value


def with_value(properties, path, value):
    key, _, rest = path.partition(".")
    return {**properties, key: with_value(properties.get(key, {}), rest, value) if rest else value}


def overlay(below, above):
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return copy.deepcopy(above)
    return below | {key: overlay(below.get(key), value) for key, value in above.items()}


def all_unknown(computed, inputs):
    """`computed` as a preview shows it. A block that the program gave keeps its shape."""
    return {
        key: all_unknown(value, inputs[key])
        if isinstance(value, dict) and isinstance(inputs.get(key), dict)
        else UNKNOWN
        for key, value in computed.items()
    }


def changed_keys(old, new):
    return sorted(key for key in {*old, *new} - {"__defaults"} if old.get(key) != new.get(key))
