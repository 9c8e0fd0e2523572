"""Apache NiFi under the NiFiKop operator, with groups of nodes that scale with their load."""

from clusterwire.core.extras import require_extra

require_extra("nifi", "pulumi_kubernetes", "pulumi_random")

from clusterwire.nifi.component import Nifi
from clusterwire.nifi.specs import (
    CertManagerSpec,
    NifiGroupSpec,
    NifiSpec,
    OperatorSpec,
    StaticNodesSpec,
    ZookeeperSpec,
)

__all__ = [
    "CertManagerSpec",
    "Nifi",
    "NifiGroupSpec",
    "NifiSpec",
    "OperatorSpec",
    "StaticNodesSpec",
    "ZookeeperSpec",
]
