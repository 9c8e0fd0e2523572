"""The cluster's machines as they run now, and the edits that they could not survive."""

from collections.abc import Iterator

import pulumi
import pulumi_hcloud as hcloud

from clusterwire.core.faults import Fault
from clusterwire.core.names import digest
from clusterwire.core.scheduling import POOL_LABEL
from clusterwire.hetzner.names import ROLE_LABEL, Names
from clusterwire.hetzner.specs.cluster import K3sSpec
from clusterwire.hetzner.specs.nodes import architecture_of

NETWORK_LABEL = "clusterwire/network"


def network_fingerprint(spec: K3sSpec) -> str:
    ranges = spec.network
    return digest(ranges.cidr, ranges.pod_cidr, ranges.service_cidr, spec.network_zone)[:12]


class LiveMachines:
    def __init__(self, names: Names, lookup: pulumi.InvokeOptions) -> None:
        found = hcloud.get_servers(with_selector=f"{names.selector},{ROLE_LABEL}", opts=lookup)
        self.by_name = {machine.name: machine for machine in found.servers or ()}
        self.servers = [m for m in self.by_name.values() if m.labels.get(ROLE_LABEL) == "server"]

    def faults(self, spec: K3sSpec) -> Iterator[Fault]:
        if any(m.labels.get(NETWORK_LABEL) != network_fingerprint(spec) for m in self.servers):
            yield Fault(
                "network",
                "the ranges or the network zone differ from the running cluster's, and neither "
                "can change. Set them back, or build the new cluster in another stack.",
            )
        if len(self.servers) > spec.servers.count:
            yield Fault(
                "servers.count",
                f"{len(self.servers)} servers run, and removing several at once can lose etcd's "
                "quorum. Set it back. To shrink, first delete the last servers and their nodes "
                "by hand, one at a time, and run `pulumi refresh`.",
            )
        wanted = {None: ("servers", spec.servers.chosen_type)} | {
            pool.name: (f"pools[{index}]", pool.server_type)
            for index, pool in enumerate(spec.pools)
            if pool.kind == "static"
        }
        running = {m.labels.get(POOL_LABEL): m.server_type for m in self.by_name.values()}
        for pool, (key, new) in wanted.items():
            if pool in running and architecture_of(running[pool]) != architecture_of(new):
                yield Fault(
                    f"{key}.serverType",
                    f"a running {running[pool]} cannot become a {new}, of another architecture. "
                    "Set it back. For agents, add a new pool and then remove this one.",
                )
