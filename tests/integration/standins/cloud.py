"""What exists behind the stand-in plugins, and what was done to it, in order."""

from dataclasses import dataclass, field
from typing import Any


class Refused(Exception):
    """The cloud's answer to a request that the real one would reject."""


@dataclass
class Live:
    urn: str
    type: str
    id: str
    inputs: dict
    outputs: dict
    # Outputs that outlast an update, such as a counter.
    kept: dict = field(default_factory=dict)
    # What changes behind Pulumi's back: a group's size, and fields that a controller has written.
    size: int | None = None
    foreign_fields: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self):
        return self.urn.rpartition("::")[2]


@dataclass(frozen=True)
class Operation:
    verb: str
    urn: str
    type: str
    id: str
    inputs: dict = field(repr=False)
    changed: tuple[str, ...] = ()

    @property
    def name(self):
        return self.urn.rpartition("::")[2]


@dataclass
class Cloud:
    deployer: str = "arn:aws:iam::490812736455:role/deployer"
    # Raise it to publish newer machine images and add-on builds.
    release: int = 0
    # The next create or update of each of these URNs fails, once.
    failing: set[str] = field(default_factory=set)
    resources: dict[tuple, Live] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)
    times_created: dict[str, int] = field(default_factory=dict)

    @property
    def account(self):
        return self.deployer.split(":")[4]

    def all(self, type_, **outputs):
        return [
            live
            for live in self.resources.values()
            if live.type == type_ and outputs.items() <= live.outputs.items()
        ]

    def one(self, type_, **outputs):
        found = self.all(type_, **outputs)
        if len(found) != 1:
            raise Refused(f"found {len(found)} of {type_} with {outputs}")
        return found[0]
