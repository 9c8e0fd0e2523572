"""What the parts of one cluster share: its names, its network and the ways in."""

import os
from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_command as command
import pulumi_hcloud as hcloud
import pulumi_tls as tls

from clusterwire.core.component import Component
from clusterwire.core.faults import Fault, SpecError
from clusterwire.core.fields import secret
from clusterwire.core.names import unique_name
from clusterwire.core.providers import provider_settings
from clusterwire.hetzner.plans import scripts
from clusterwire.hetzner.plans.addresses import addresses
from clusterwire.hetzner.plans.k3s_config import API_PORT
from clusterwire.hetzner.specs.cluster import K3sSpec

CLUSTER_LABEL = "clusterwire/cluster"
ROLE_LABEL = "clusterwire/role"


class Names:
    """Unique to cluster, stack and project.

    The autoscaler takes every server of the Hetzner project that has its group's name for its
    own, and deletes those that are not in its cluster.
    """

    def __init__(self, cluster: str) -> None:
        self._cluster, self._scope = cluster, (pulumi.get_project(), pulumi.get_stack())
        self.cluster = self.of()
        self.selector = f"{CLUSTER_LABEL}={self.cluster}"

    def of(self, *parts: str) -> str:
        """With the autoscaler's suffix of 17 characters, it is still a DNS label."""
        return unique_name(self._cluster, *parts, limit=46, scope=self._scope)


def api_token(resource: pulumi.Resource) -> pulumi.Output[str]:
    """The token that the hcloud provider uses."""
    provider = resource.get_provider("hcloud:index/server:Server")
    if provider is not None:
        return secret(
            provider_settings(provider).apply(lambda s: s.get("token") or _from_environment())
        )
    config = pulumi.Config("hcloud")
    if config.get_secret("token") is None and os.environ.get("HCLOUD_TOKEN"):
        return secret(_from_environment())
    return config.require_secret("token")


def _from_environment() -> str:
    if token := os.environ.get("HCLOUD_TOKEN"):
        return token
    raise SpecError([Fault("token", "the hcloud provider has none. Pass it, or set HCLOUD_TOKEN.")])


class Site(Component):
    """The private network, the firewall, the deploy key and the address that agents join."""

    def __init__(
        self,
        name: str,
        args: K3sSpec,
        opts: pulumi.ResourceOptions,
        *,
        names: Names,
        token: pulumi.Output[str],
    ) -> None:
        super().__init__("K3sSite", name, opts)
        self.spec, self.names, self.token = args, names, token
        self.addresses = addresses(args.network.cidr)
        self.labels = {CLUSTER_LABEL: names.cluster}
        common: dict[str, Any] = {
            "name": names.cluster,
            "labels": self.labels,
            "opts": self._child(),
        }

        self.network = hcloud.Network(name, ip_range=args.network.cidr, **common)
        self.fixed_subnet = self._subnet("fixed", self.addresses.fixed_subnet, self.network)
        self.dynamic_subnet = self._subnet(
            "dynamic", self.addresses.dynamic_subnet, self.fixed_subnet
        )
        self.firewall = hcloud.Firewall(
            name,
            rules=[
                {"direction": "in", "protocol": "tcp", "port": str(port), "source_ips": cidrs}
                for port, cidrs in [(22, args.ssh_cidrs), (API_PORT, args.api_cidrs)]
            ],
            **common,
        )
        # Of its own, because a project refuses a key that it already has.
        self.deploy_key = tls.PrivateKey(name, algorithm="ED25519", opts=self._child())
        public_key = self.deploy_key.public_key_openssh.apply(str.strip)
        self.ssh_key = hcloud.SshKey(name, public_key=public_key, **common)
        self._join_balancer(
            hcloud.LoadBalancer(
                name, load_balancer_type="lb11", network_zone=args.network_zone, **common
            )
        )
        self.register_outputs({})

    def _subnet(self, name: str, cidr: str, after: pulumi.Resource) -> hcloud.NetworkSubnet:
        return hcloud.NetworkSubnet(
            self._named(name),
            network_id=self.network.id.apply(int),
            type="cloud",
            network_zone=self.spec.network_zone,
            ip_range=cidr,
            opts=self._child(depends_on=[after]),
        )

    def _join_balancer(self, balancer: hcloud.LoadBalancer) -> None:
        attachment = hcloud.LoadBalancerNetwork(
            self._named(),
            load_balancer_id=balancer.id.apply(int),
            subnet_id=self.fixed_subnet.id,
            ip=self.addresses.join,
            enable_public_interface=False,  # Firewalls do not cover load balancers.
            opts=self._child(depends_on=[self.dynamic_subnet]),
        )
        hcloud.LoadBalancerService(
            self._named(),
            load_balancer_id=balancer.id,
            protocol="tcp",
            listen_port=API_PORT,
            destination_port=API_PORT,
            opts=self._child(depends_on=[attachment]),
        )
        hcloud.LoadBalancerTarget(
            self._named(),
            load_balancer_id=balancer.id.apply(int),
            type="label_selector",
            label_selector=f"{self.names.selector},{ROLE_LABEL}=server",
            use_private_ip=True,
            opts=self._child(depends_on=[attachment]),
        )

    def placement_group(
        self, name: str, parent: pulumi.Resource, *parts: str
    ) -> hcloud.PlacementGroup:
        return hcloud.PlacementGroup(
            name,
            name=self.names.of(*parts),
            type="spread",
            labels=self.labels,
            opts=pulumi.ResourceOptions(parent=parent),
        )

    def machine(
        self, name: str, opts: pulumi.ResourceOptions, labels: Mapping[str, str], /, **settings: Any
    ) -> hcloud.Server:
        # An edit of these would replace the machine or stop it, undrained. What must change on
        # a running node gets there by script.
        create_only = ["userData", "sshKeys", "image", "location", "name", "placementGroupId"]
        # The provider sees a change in an unedited attachment, and would detach the network.
        create_only.append("networks")
        own = pulumi.ResourceOptions(
            depends_on=[self],
            ignore_changes=create_only,
            delete_before_replace=True,  # Its name, and a server's address, are taken.
        )
        return hcloud.Server(
            name,
            image=self.spec.image,
            ssh_keys=[self.ssh_key.id],
            # Here and not as an attachment, which would leave the first boot unprotected.
            firewall_ids=[self.firewall.id.apply(int)],
            keep_disk=True,  # With a grown disk, a smaller type would no longer fit.
            shutdown_before_deletion=True,
            labels={**self.labels, **labels},
            **settings,
            opts=opts.merge(own),
        )

    def sweeper(
        self, name: str, opts: pulumi.ResourceOptions, group: str = ""
    ) -> command.local.Command:
        """Deletes, when it is itself deleted, a group's servers, or without one HCCM's balancers.

        It has no triggers, because a replacement would run it too.
        """
        return command.local.Command(
            name,
            delete=scripts.shell("run_sweeper"),
            stdin=scripts.source("sweeper.py"),
            interpreter=["sh", "-c"],
            environment={
                "HCLOUD_TOKEN": self.token,
                "NETWORK_ID": self.network.id,
                "NODE_GROUP": group,
                "CLUSTER_SELECTOR": self.names.selector,
            },
            add_previous_output_in_env=False,
            opts=opts.merge(pulumi.ResourceOptions(depends_on=[self])),
        )
