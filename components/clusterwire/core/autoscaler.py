"""Cluster Autoscaler's chart values on any cloud."""

from clusterwire.core.faults import Fault, SpecError
from clusterwire.core.scheduling import SYSTEM_TOLERATIONS
from clusterwire.core.values import Values
from clusterwire.versions import AUTOSCALER_IMAGE_TAGS, CLUSTER_AUTOSCALER


def image_tag(minor: str) -> str:
    if minor not in AUTOSCALER_IMAGE_TAGS:
        supported = ", ".join(AUTOSCALER_IMAGE_TAGS)
        problem = f"the cluster runs {minor}, for which no autoscaler is pinned. Use {supported}."
        raise SpecError([Fault("version", problem)])
    return AUTOSCALER_IMAGE_TAGS[minor]


COMMON_VALUES: Values = {
    "fullnameOverride": CLUSTER_AUTOSCALER.name,
    "extraArgs": {
        "expander": "least-waste",
        "balance-similar-node-groups": True,
        # By default any pod with an emptyDir keeps its node from ever being removed.
        "skip-nodes-with-local-storage": False,
    },
    "podAnnotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
    "tolerations": SYSTEM_TOLERATIONS,
    "resources": {"requests": {"cpu": "100m", "memory": "300Mi"}},
}
