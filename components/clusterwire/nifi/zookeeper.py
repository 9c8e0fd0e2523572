"""A ZooKeeper ensemble from the official image, which has no chart of its own."""

from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from clusterwire.core.component import Component
from clusterwire.core.host import Offer
from clusterwire.nifi import manifests
from clusterwire.nifi.specs import NifiSpec
from clusterwire.versions import ZOOKEEPER_IMAGE

_PORTS = {"client": 2181, "quorum": 2888, "election": 3888}
_USER_ID = 1000  # The image's `zookeeper`.
# A server reports its mode only while it is part of a quorum.
_IN_QUORUM = f"exec 3<>/dev/tcp/127.0.0.1/{_PORTS['client']} && echo srvr >&3 && grep -q Mode <&3"


class Zookeeper(Component):
    address: str

    def __init__(
        self, name: str, args: NifiSpec, opts: pulumi.ResourceOptions, *, offer: Offer | None
    ) -> None:
        super().__init__("Zookeeper", name, opts)
        self._opts = opts.merge(self._child())  # With the provider, and after the namespace.
        service = f"{args.name}-zookeeper"
        labels = {"app.kubernetes.io/name": "zookeeper", "app.kubernetes.io/instance": service}
        metadata: Any = {"name": service, "namespace": args.namespace}
        ids = range(1, args.zookeeper.replicas + 1)
        hosts = {id_: f"{service}-{id_}.{service}.{args.namespace}.svc" for id_ in ids}
        self.address = ",".join(f"{host}:{_PORTS['client']}" for host in hosts.values())

        # The pods need this Service to start, so Pulumi must not wait for them first.
        unawaited: Any = {**metadata, "annotations": {"pulumi.com/skipAwait": "true"}}
        headless = k8s.core.v1.Service(
            name,
            metadata=unawaited,
            spec={
                "cluster_ip": "None",
                "publish_not_ready_addresses": True,  # They get ready by finding each other.
                "selector": labels,
                "ports": [{"name": key, "port": port} for key, port in _PORTS.items()],
            },
            opts=self._opts,
        )
        ensemble: Any = {
            "serviceName": service,
            "replicas": len(ids),
            "ordinals": {"start": 1},  # A pod's index is its server id, and those start at 1.
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": _pod(hosts, labels) | manifests.placement(args.static_nodes, offer),
            },
            "volumeClaimTemplates": [
                {"metadata": {"name": "data"}, "spec": manifests.claim(args, offer, 10)}
            ],
        }
        k8s.apps.v1.StatefulSet(
            name,
            metadata=metadata,
            spec=ensemble,
            opts=self._opts.merge(self._child(depends_on=[headless])),
        )
        k8s.policy.v1.PodDisruptionBudget(
            name,
            metadata=metadata,
            spec={"max_unavailable": 1, "selector": {"match_labels": labels}},
            opts=self._opts,
        )
        # It has no login of its own.
        clients: Any = [
            {"podSelector": {"matchLabels": m}} for m in (labels, {"nifi_cr": args.name})
        ]
        k8s.networking.v1.NetworkPolicy(
            name,
            metadata=metadata,
            spec={"pod_selector": {"match_labels": labels}, "ingress": [{"from_": clients}]},
            opts=self._opts,
        )
        self.register_outputs({})


def _pod(hosts: dict[int, str], labels: dict[str, str]) -> dict[str, Any]:
    peer_ports = f"{_PORTS['quorum']}:{_PORTS['election']};{_PORTS['client']}"
    settings = {
        "ZOO_SERVERS": " ".join(f"server.{id_}={host}:{peer_ports}" for id_, host in hosts.items()),
        "ZOO_DATA_LOG_DIR": "/data",
        "ZOO_ADMINSERVER_ENABLED": "false",
        "ZOO_AUTOPURGE_PURGEINTERVAL": "1",
        "ZOO_CFG_EXTRA": "quorumListenOnAllIPs=true",  # Its own name may not resolve yet.
        "ZK_SERVER_HEAP": "256",
    }
    index = {"fieldRef": {"fieldPath": "metadata.labels['apps.kubernetes.io/pod-index']"}}
    container = {
        "name": "zookeeper",
        "image": ZOOKEEPER_IMAGE,
        "env": [
            {"name": "ZOO_MY_ID", "valueFrom": index},
            *({"name": key, "value": value} for key, value in settings.items()),
        ],
        "ports": [{"name": key, "containerPort": port} for key, port in _PORTS.items()],
        "readinessProbe": {"exec": {"command": ["bash", "-c", _IN_QUORUM]}, "timeoutSeconds": 5},
        "resources": {
            "requests": {"cpu": "100m", "memory": "512Mi"},
            "limits": {"memory": "512Mi"},
        },
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    return {
        "containers": [container],
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER_ID,
            "fsGroup": _USER_ID,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "topologySpreadConstraints": [
            {
                "maxSkew": 1,
                "topologyKey": key,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": labels},
            }
            for key in ("kubernetes.io/hostname", "topology.kubernetes.io/zone")
        ],
    }
