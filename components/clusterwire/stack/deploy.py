"""Build what a stack describes. The outputs' names are promises to other stacks."""

from typing import TYPE_CHECKING, Any

from clusterwire.core.host import Host
from clusterwire.stack.read import StackSpec

if TYPE_CHECKING:
    from clusterwire.aws import EksSpec
    from clusterwire.hetzner import K3sSpec
    from clusterwire.nifi import NifiSpec

Outputs = dict[str, Any]


def deploy(name: str, stack: StackSpec) -> Outputs:
    """Returns the outputs to export. `name` names the cluster unless its section does."""
    if stack.hetzner:
        cluster, outputs = _hetzner(name, stack.hetzner)
    else:
        assert stack.eks is not None
        cluster, outputs = _eks(name, stack.eks)
    return outputs | (_nifi(stack.nifi, cluster) if stack.nifi else {})


def _eks(name: str, spec: "EksSpec") -> tuple[Host, Outputs]:
    from clusterwire.aws import EksCluster

    eks = EksCluster(spec.name or name, spec)
    cluster, network = eks.control_plane.cluster, eks.control_plane.network
    outputs = {
        "clusterName": cluster.name,
        "clusterArn": cluster.arn,
        "kubeconfig": eks.kubeconfig,
        "vpcId": network.vpc_id,
        "privateSubnetIds": network.private_subnet_ids,
        "publicSubnetIds": [subnet.id for subnet in network.public_subnets.values()],
        "clusterSecurityGroupId": cluster.vpc_config.cluster_security_group_id,
        "identityRoleArns": {subject: each.role.arn for subject, each in eks.identities.items()},
    }
    if eks.control_plane.oidc_provider:
        outputs["oidcProviderArn"] = eks.control_plane.oidc_provider.arn
    return eks, outputs


def _hetzner(name: str, spec: "K3sSpec") -> tuple[Host, Outputs]:
    from clusterwire.hetzner import K3sCluster

    k3s = K3sCluster(spec.name or name, spec)
    return k3s, {
        "clusterName": k3s.name,
        "kubeconfig": k3s.kubeconfig,
        "serverToken": k3s.server_token,
        "serverAddresses": [server.ipv4_address for server in k3s.servers],
        "networkId": k3s.network.id,
        "firewallId": k3s.firewall.id,
    }


def _nifi(spec: "NifiSpec", cluster: Host) -> Outputs:
    from clusterwire.nifi import Nifi

    nifi = Nifi("nifi", spec, cluster=cluster)
    return {
        "nifiUrl": nifi.url,
        "nifiUsername": spec.username,
        "nifiPassword": nifi.password,
        "nifiSensitivePropertiesKey": nifi.sensitive_properties_key,
    }
