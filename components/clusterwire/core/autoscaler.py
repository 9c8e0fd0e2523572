"""Cluster Autoscaler's chart values on any cloud."""

from clusterwire.core.scheduling import SYSTEM_TOLERATIONS
from clusterwire.core.values import Values
from clusterwire.versions import CLUSTER_AUTOSCALER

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
