"""Every rule, by topic. A rule is listed by being defined in one of these modules."""

import difflib

from ..errors import CannotCheck
from . import (
    autoscaler,
    budgets,
    controllers,
    ec2_nodes,
    event_rules,
    handler,
    hetzner_autoscaler,
    hetzner_network,
    identity,
    inputs,
    joining,
    k3s,
    nifi,
    nifi_groups,
    ocean,
    provider_ids,
    queue,
    scale_from_zero,
    trust,
    workloads,
)
from .rule import Rule

_MODULES = (
    *(identity, trust, autoscaler, scale_from_zero, joining, ec2_nodes),
    *(event_rules, handler, queue, ocean),
    *(provider_ids, k3s, hetzner_network, hetzner_autoscaler),
    *(controllers, inputs, workloads, budgets, nifi, nifi_groups),
)

TOPICS: dict[str, list[Rule]] = {
    (module.__doc__ or "").rstrip("."): [it for it in vars(module).values() if isinstance(it, Rule)]
    for module in _MODULES
}
RULES: dict[str, Rule] = {rule.id: rule for rules in TOPICS.values() for rule in rules}


def find_rules(query: str) -> list[Rule]:
    """The rule with this id, or those whose symptoms are in this log line, the best match first."""
    line = " ".join(query.lower().replace("\\", "").split())
    if line in RULES:
        return [RULES[line]]
    matched = {
        rule.id: max(map(len, found))
        for rule in RULES.values()
        if (found := [it for it in rule.symptoms if it.lower() in line])
    }
    if not matched:
        near = difflib.get_close_matches(line, RULES, 1)
        hint = f"Did you mean {near[0]}?" if near else "`clusterwire rules` lists them all."
        raise CannotCheck(f"That is neither a rule's id nor a log line that a rule knows. {hint}")
    return [RULES[id_] for id_ in sorted(matched, key=lambda id_: -matched[id_])]
