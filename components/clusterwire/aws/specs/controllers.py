from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import Field

from clusterwire.core.faults import Fault
from clusterwire.core.fields import Text, TextInput, duplicates, matching
from clusterwire.core.spec import Spec, check
from clusterwire.core.values import ChartSpec, touched

STORAGE_CLASS = "gp3"
IDENTITY_ANNOTATION = "clusterwire/identity"
ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"
_RESTART_PATH = f"podAnnotations>{IDENTITY_ANNOTATION}"


def _account_paths(root: str) -> tuple[str, ...]:
    return (f"{root}>name", f"{root}>create", f"{root}>annotations>{ROLE_ANNOTATION}")


class AutoscalerSpec(ChartSpec):
    """Cluster Autoscaler. It is installed when a managed or self-managed pool can change size."""

    wired: ClassVar[tuple[str, ...]] = (
        "cloudProvider",
        "awsRegion",
        "awsAccessKeyID",
        "awsSecretAccessKey",
        "autoDiscovery",
        "autoscalingGroups",
        "image>tag",
        "extraArgs>nodes",
        "extraArgs>node-group-auto-discovery",
        "extraArgs>cloud-provider",
        "extraEnv>AWS_REGION",
        "rbac>create",
        *_account_paths("rbac>serviceAccount"),
        _RESTART_PATH,
    )


class TerminationHandlerSpec(ChartSpec):
    """aws-node-termination-handler. It is installed when there is a group for it to drain."""

    wired: ClassVar[tuple[str, ...]] = (
        "enableSqsTerminationDraining",
        "queueURL",
        "awsRegion",
        "managedTag",
        "managedAsgTag",
        "checkTagBeforeDraining",
        "checkASGTagBeforeDraining",
        "nodeTerminationGracePeriod",
        "heartbeatInterval",
        "heartbeatUntil",
        "sqsMsgVisibilityTimeoutSec",
        "rbac>create",
        *_account_paths("serviceAccount"),
        _RESTART_PATH,
    )

    drain_timeout: int = Field(default=300, ge=60, le=7200)
    """Seconds that a node may take to drain before it is terminated anyway."""
    account_wide_events: bool = False
    """Also take spot warnings, state changes and maintenance, which come for the whole account."""
    existing_groups: Sequence[Annotated[Text, matching(r"[ -9;-~]{1,255}", "a group's name")]] = ()
    """Names of Auto Scaling groups made elsewhere. They get the hook, the rule and the tag."""

    @check
    def _groups_are_distinct(self) -> Iterator[Fault]:
        yield from duplicates("existingGroups[{}]", self.existing_groups, "Remove one.")


class OceanSpec(ChartSpec):
    """The Spot account and the Ocean controller, for pools of the kind `ocean`."""

    wired: ClassVar[tuple[str, ...]] = (
        "spotinst>token",
        "spotinst>account",
        "spotinst>clusterIdentifier",
        "spotinst>readonly",
        "secret",
        "configMap",
        "metrics-server>deployChart",
    )

    account: TextInput | None = None
    """The Spot account, `act-...`. Default: the setting `spotinst:account`."""
    token: TextInput | None = Field(default=None, repr=False)
    """The Spot token. Default: the secret `spotinst:token`."""


class AddonSpec(Spec):
    """An EKS add-on."""

    version: Text | None = None
    """Such as `v1.20.4-eksbuild.1`. Default: the one that EKS picks for the cluster's version."""
    values: Mapping[str, Any] = {}
    """Configuration values, merged over ours."""


class OptionalAddonSpec(AddonSpec):
    """An EKS add-on that the cluster can do without."""

    enabled: bool = True
    """Turn it off to bring your own."""


class AddonsSpec(Spec):
    """The EKS add-ons."""

    vpc_cni: AddonSpec = AddonSpec()
    """Pod networking."""
    kube_proxy: AddonSpec = AddonSpec()
    """Service networking."""
    coredns: AddonSpec = AddonSpec()
    """Cluster DNS."""
    pod_identity_agent: AddonSpec = AddonSpec()
    """Installed with `identity: pod-identity`."""
    ebs_csi: OptionalAddonSpec = OptionalAddonSpec()
    """Volumes, with an encrypted `gp3` class as the default."""
    metrics_server: OptionalAddonSpec = OptionalAddonSpec()
    """The metrics that pod autoscalers read."""

    @check
    def _restarts_are_kept(self) -> Iterator[Fault]:
        for key, addon, path in [
            ("vpcCni", self.vpc_cni, _RESTART_PATH),
            ("ebsCsi", self.ebs_csi, f"controller>{_RESTART_PATH}"),
        ]:
            for found in touched(addon.values, [path]):
                yield Fault(f"{key}.values.{found}", "restarts it under a new identity. Remove it.")
