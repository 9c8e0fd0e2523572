"""The operator owns the list of nodes, so some edits cannot be sent. None is ignored in silence."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pulumi

from clusterwire.core.faults import Fault, refuse
from clusterwire.nifi.specs import STATIC_GROUP, NifiSpec


def compare(spec: NifiSpec, live: Mapping[str, Any], resource: pulumi.Resource) -> None:
    """`live` is the NifiCluster's spec as the API server answers, in a preview to a dry run."""
    nodes = Counter(node.get("nodeConfigGroup") for node in live.get("nodes") or ())
    if nodes and nodes[STATIC_GROUP] != spec.static_nodes.count:
        pulumi.log.warn(
            f"staticNodes.count: NiFi keeps its {nodes[STATIC_GROUP]} static node(s), because the "
            f"operator owns the list. To have {spec.static_nodes.count}, edit spec.nodes: "
            f"kubectl -n {spec.namespace} edit nificluster {spec.name}",
            resource,
        )
    refuse(
        Fault(
            "groups",
            f"the removed group {group!r} still has {count} node(s), which would lose their "
            f"volumes. Offload them first: kubectl -n {spec.namespace} delete hpa "
            f"{spec.name}-{group}; kubectl -n {spec.namespace} scale nifinodegroupautoscaler "
            f"{spec.name}-{group} --replicas=0; then wait until their pods are gone.",
        )
        for group, count in nodes.items()
        if group and group not in live.get("nodeConfigGroups", {group: None})
    )
