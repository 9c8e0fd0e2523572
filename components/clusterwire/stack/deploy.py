"""Build what a stack describes. The outputs' names are promises to other stacks."""

from typing import TYPE_CHECKING, Any

from clusterwire.stack.read import StackSpec

if TYPE_CHECKING:
    from clusterwire.aws import EksSpec
    from clusterwire.hetzner import K3sSpec

Outputs = dict[str, Any]


def deploy(name: str, stack: StackSpec) -> Outputs:
    """Returns the outputs to export. `name` names the cluster unless its section does."""
    if stack.hetzner:
        return _hetzner(name, stack.hetzner)
    assert stack.eks is not None
    return _eks(name, stack.eks)


def _eks(name: str, spec: "EksSpec") -> Outputs:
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
    return outputs


def _hetzner(name: str, spec: "K3sSpec") -> Outputs:
    from clusterwire.hetzner import K3sCluster

    k3s = K3sCluster(spec.name or name, spec)
    return {
        "clusterName": k3s.name,
        "kubeconfig": k3s.kubeconfig,
        "serverToken": k3s.server_token,
        "serverAddresses": [server.ipv4_address for server in k3s.servers],
        "networkId": k3s.network.id,
        "firewallId": k3s.firewall.id,
    }
