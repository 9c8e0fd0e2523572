"""Runs every rule over a graph."""

from collections.abc import Iterator
from dataclasses import replace

from .findings import LEVELS, Finding
from .graph import Graph, Position, Resource
from .redaction import redactor_for
from .rules import RULES
from .rules.rule import Rule

FAILED = "The rule could not read a malformed value"
_UNVERIFIED_FIX = (
    "Nothing, if the value is right. `clusterwire check DIR` sees values that a first preview "
    "does not, and an export made with --show-secrets sees secrets."
)


def check(graph: Graph) -> list[Finding]:
    """Every finding, the most serious first."""
    graph.views.clear()
    findings = list(dict.fromkeys(it for rule in RULES.values() for it in _apply(rule, graph)))
    decided = {(it.rule, it.urn) for it in findings if it.level == "error"}
    findings = [
        it for it in findings if it.level != "unverified" or (it.rule, it.urn) not in decided
    ]
    if findings:
        redactor = redactor_for(graph)
        findings = [replace(it, message=redactor.clean(it.message)) for it in findings]
    return sorted(findings, key=lambda it: LEVELS.index(it.level))


def _apply(rule: Rule, graph: Graph) -> Iterator[Finding]:
    """A failure on one subject is reported, and stops nothing else."""
    try:
        subjects = list(rule.subjects(graph))
    except Exception as error:
        subjects = []
        yield _failure(rule, graph, error)
    for subject in subjects:
        try:
            for broken, resource, message, level in rule.judge(graph, subject):
                if broken is not False:
                    position = _position(graph, resource)
                    if broken:
                        yield Finding(
                            rule.id, level or rule.level, resource.urn, message, rule.fix, position
                        )
                    else:
                        doubt = (
                            f"{rule.summary[:-1]}: not verified, as a value that decides it is "
                            "unknown or out of sight."
                        )
                        yield Finding(
                            rule.id, "unverified", resource.urn, doubt, _UNVERIFIED_FIX, position
                        )
        except Exception as error:
            yield _failure(rule, graph, error)


def _failure(rule: Rule, graph: Graph, error: Exception) -> Finding:
    # The exception's text may quote a secret.
    message = f"{FAILED} ({type(error).__name__})."
    fix = "Run `pulumi preview`, which validates inputs. If it passes, report this as a bug."
    return Finding(rule.id, "unverified", graph.root.urn if graph.root else "", message, fix)


def _position(graph: Graph, resource: Resource) -> Position | None:
    """A resource that a chart or a remote component makes is placed where its parent is."""
    current: Resource | None = resource
    for _ in range(resource.urn.count("$") + 1):
        if current is None or current.position:
            break
        current = graph.get(current.parent)
    return current.position if current else None
