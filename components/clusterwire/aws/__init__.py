"""EKS. `EksCluster` builds everything; the other components are its parts, and work alone."""

from clusterwire.core.extras import require_extra

require_extra("aws", "pulumi_aws", "pulumi_kubernetes", "pulumiverse_time", "tomli_w")

from clusterwire.aws.addons import ClusterAddons
from clusterwire.aws.autoscaler import ClusterAutoscaler
from clusterwire.aws.cluster import EksCluster
from clusterwire.aws.cluster_ref import ClusterRef
from clusterwire.aws.control_plane import ControlPlane
from clusterwire.aws.identity import WorkloadIdentity
from clusterwire.aws.managed_pool import ManagedPool
from clusterwire.aws.network import Network
from clusterwire.aws.ocean import OceanController, OceanPools
from clusterwire.aws.self_managed_pool import SelfManagedPool
from clusterwire.aws.specs.cluster import EksSpec
from clusterwire.aws.specs.control_plane import ControlPlaneSpec
from clusterwire.aws.specs.controllers import (
    AddonSpec,
    AddonsSpec,
    AutoscalerSpec,
    OceanSpec,
    OptionalAddonSpec,
    TerminationHandlerSpec,
)
from clusterwire.aws.specs.identity import Statement, WorkloadIdentitySpec
from clusterwire.aws.specs.network import NetworkSpec
from clusterwire.aws.specs.pools import ManagedPoolSpec, OceanPoolSpec, SelfManagedPoolSpec
from clusterwire.aws.termination_handler import TerminationHandler

__all__ = [
    "AddonSpec",
    "AddonsSpec",
    "AutoscalerSpec",
    "ClusterAddons",
    "ClusterAutoscaler",
    "ClusterRef",
    "ControlPlane",
    "ControlPlaneSpec",
    "EksCluster",
    "EksSpec",
    "ManagedPool",
    "ManagedPoolSpec",
    "Network",
    "NetworkSpec",
    "OceanController",
    "OceanPoolSpec",
    "OceanPools",
    "OceanSpec",
    "OptionalAddonSpec",
    "SelfManagedPool",
    "SelfManagedPoolSpec",
    "Statement",
    "TerminationHandler",
    "TerminationHandlerSpec",
    "WorkloadIdentity",
    "WorkloadIdentitySpec",
]
