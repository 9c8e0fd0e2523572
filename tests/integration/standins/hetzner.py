"""pulumi-hcloud. The force-new lists are from internal/*/resource*.go in
hetznercloud/terraform-provider-hcloud 1.68.
"""

from tests.integration.standins.kind import Kind

FIREWALL = "hcloud:index/firewall:Firewall"
NETWORK = "hcloud:index/network:Network"
PLACEMENT_GROUP = "hcloud:index/placementGroup:PlacementGroup"
SERVER = "hcloud:index/server:Server"
SSH_KEY = "hcloud:index/sshKey:SshKey"
SUBNET = "hcloud:index/networkSubnet:NetworkSubnet"


def named(force_new=""):
    return Kind(force_new, unique="name", auto_named="name")


KINDS = {
    FIREWALL: named(),
    "hcloud:index/loadBalancer:LoadBalancer": named("location networkZone"),
    "hcloud:index/loadBalancerNetwork:LoadBalancerNetwork": Kind(
        "loadBalancerId networkId subnetId ip", unique="loadBalancerId"
    ),
    "hcloud:index/loadBalancerService:LoadBalancerService": Kind(
        "loadBalancerId protocol listenPort", unique="loadBalancerId listenPort"
    ),
    "hcloud:index/loadBalancerTarget:LoadBalancerTarget": Kind(
        "loadBalancerId serverId labelSelector ip", unique="loadBalancerId serverId labelSelector"
    ),
    NETWORK: named("ipRange"),
    SUBNET: Kind("networkId type networkZone ipRange vswitchId", unique="networkId ipRange"),
    PLACEMENT_GROUP: named(),
    SERVER: named("image location userData sshKeys"),
    SSH_KEY: Kind("publicKey", unique="publicKey", auto_named="name"),
}
