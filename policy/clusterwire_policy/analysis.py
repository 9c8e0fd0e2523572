"""Runs every rule over a graph."""

from .findings import Finding
from .graph import Graph


def check(graph: Graph) -> list[Finding]:
    return []
