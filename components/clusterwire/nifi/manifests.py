"""The specs of the NifiCluster and its autoscalers, as plain data."""

from collections.abc import Mapping
from typing import Any

from clusterwire.core.fields import TextInput
from clusterwire.core.host import Offer
from clusterwire.core.scheduling import POOL_LABEL
from clusterwire.core.values import merge
from clusterwire.nifi.fields import mebibytes, release_of
from clusterwire.nifi.specs import STATIC_GROUP, NifiGroupSpec, NifiSpec, NodesSpec
from clusterwire.versions import NIFI_IMAGE

Manifest = dict[str, Any]

CLUSTER_API = "nifi.konpyutaika.com/v1"
AUTOSCALER_API = "nifi.konpyutaika.com/v1alpha1"
AUTOSCALER_KIND = "NifiNodeGroupAutoscaler"
HTTPS_PORT = 8443
PROPERTIES_KEY = "nifi.properties"
_LISTENERS = {"https": HTTPS_PORT, "cluster": 6007, "s2s": 10000, "load-balance": 6342}
# All of a node's state. Its conf folder is written anew at each start.
_VOLUMES = ("data", "flowfile_repository", "content_repository", "provenance_repository")
_OFFLOAD_MINUTES = 15


def login_secret(spec: NifiSpec) -> str:
    return f"{spec.name}-login"


def group_labels(spec: NifiSpec, group: str) -> dict[str, str]:
    """One key with a value a group, so no two selectors overlap.

    `nifi_cr` is there because pods are counted across the whole namespace.
    """
    return {"nifi_cr": spec.name, "nifi_node_group": group}


def placement(nodes: NodesSpec, offer: Offer | None) -> Manifest:
    selector, taints = dict(nodes.node_selector), list(nodes.tolerations)
    for pool in offer.pools if offer else ():
        if pool.name == nodes.pool:
            selector[POOL_LABEL] = pool.name
            taints += pool.taints
    tolerations = [
        {**taint.model_dump(exclude_defaults=True), "effect": taint.effect} for taint in taints
    ]
    return {k: v for k, v in {"nodeSelector": selector, "tolerations": tolerations}.items() if v}


def claim(spec: NifiSpec, offer: Offer | None, gibibytes: int) -> Manifest:
    wanted = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": f"{gibibytes}Gi"}},
    }
    storage_class = spec.storage_class or (offer and offer.storage_class)
    return {**wanted, "storageClassName": storage_class} if storage_class else wanted


def _node_config(spec: NifiSpec, nodes: NodesSpec, offer: Offer | None) -> Manifest:
    return {
        "isNode": True,
        "provenanceStorage": f"{nodes.volume_size * 800} MB",  # Or it would outgrow its volume.
        "resourcesRequirements": {
            "requests": {"cpu": nodes.cpu, "memory": nodes.memory},
            "limits": {"memory": nodes.memory},
        },
        "storageConfigs": [
            {
                "name": folder.replace("_", "-"),
                "mountPath": f"/opt/nifi/{folder}",
                "pvcSpec": claim(spec, offer, nodes.volume_size),
            }
            for folder in _VOLUMES
        ],
        **placement(nodes, offer),
    }


def _service(spec: NifiSpec) -> Manifest:
    service: Manifest = {
        "type": "ClusterIP",
        "portConfigs": [{"internalListenerName": "https", "port": HTTPS_PORT}],
    }
    if release_of(spec.operator.version) >= (1, 14):
        service["sessionAffinity"] = "ClientIP"  # A login holds only on the node that gave it.
    return {"name": spec.name, "spec": service}


def _read_only_config(spec: NifiSpec, properties_secret: TextInput) -> Manifest:
    properties = {
        "overrideSecretConfig": {"name": properties_secret, "data": PROPERTIES_KEY},
        "webProxyHosts": [f"localhost:{HTTPS_PORT}", *spec.hosts],
    }
    heap = {"nifiJvmMemory": f"{mebibytes(spec.heap)}m"}
    return {"nifiProperties": properties, "bootstrapProperties": heap}


def cluster(
    spec: NifiSpec,
    offer: Offer | None,
    zookeeper: str,
    properties_secret: TextInput,
    pod_annotations: Mapping[str, Any],
) -> Manifest:
    groups = {STATIC_GROUP: spec.static_nodes, **{group.name: group for group in spec.groups}}
    fewest = spec.static_nodes.count + sum(group.min_replicas for group in spec.groups)
    manifest = {
        "clusterImage": f"{NIFI_IMAGE}:{spec.version}",
        "zkAddress": zookeeper,
        "zkPath": f"/{spec.namespace}.{spec.name}",
        "service": {"headlessEnabled": True},
        "externalServices": [_service(spec)],
        "listenersConfig": {
            "internalListeners": [
                {"name": kind, "type": kind, "containerPort": port}
                for kind, port in _LISTENERS.items()
            ],
            "sslSecrets": {"create": True, "tlsSecretName": f"{spec.name}-tls"},
        },
        # The default is the node's whole host name, which a certificate cannot hold.
        "nodeUserIdentityTemplate": f"{spec.name}-node-%d",
        "singleUserConfiguration": {
            "enabled": True,
            "authorizerEnabled": True,
            "secretRef": {"name": login_secret(spec), "namespace": spec.namespace},
            "secretKeys": {"username": "username", "password": "password"},
        },
        "readOnlyConfig": _read_only_config(spec, properties_secret),
        "nifiClusterTaskSpec": {"retryDurationMinutes": _OFFLOAD_MINUTES},
        # Over a lone node, the operator's budget would block every drain.
        "disruptionBudget": {"create": fewest > 1, "budget": "1"},
        "pod": {
            # Only the operator knows how to offload a node, so no scaler may move one to save room.
            "labels": {"spotinst.io/restrict-scale-down": "true"},
            "annotations": {
                "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
                **pod_annotations,
            },
        },
        "nodeConfigGroups": {
            name: _node_config(spec, nodes, offer) for name, nodes in groups.items()
        },
        # From 0 and without gaps: the operator gives new nodes the lowest free ids.
        "nodes": [
            {"id": id_, "nodeConfigGroup": STATIC_GROUP, "labels": group_labels(spec, STATIC_GROUP)}
            for id_ in range(spec.static_nodes.count)
        ],
    }
    return merge(manifest, spec.overrides)


def group_autoscaler(spec: NifiSpec, group: NifiGroupSpec) -> Manifest:
    return {
        "clusterRef": {"name": spec.name, "namespace": spec.namespace},
        "nodeConfigGroupId": group.name,
        "nodeLabelsSelector": {"matchLabels": group_labels(spec, group.name)},
        # The only strategies that the operator implements.
        "upscaleStrategy": "simple",
        "downscaleStrategy": "lifo",
        # The default is 0, at which an HPA stays idle for good.
        "replicas": group.min_replicas,
    }


def pod_autoscaler(group: NifiGroupSpec, target: str) -> Any:
    cpu = {"type": "Utilization", "averageUtilization": group.target_cpu_utilization}
    one_offload = {"type": "Pods", "value": 1, "periodSeconds": _OFFLOAD_MINUTES * 60}
    return {
        "scaleTargetRef": {"apiVersion": AUTOSCALER_API, "kind": AUTOSCALER_KIND, "name": target},
        "minReplicas": group.min_replicas,
        "maxReplicas": group.max_replicas,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": cpu}}],
        "behavior": {
            # A starting node is busy for minutes, which must not call for yet another.
            "scaleUp": {"stabilizationWindowSeconds": 300},
            "scaleDown": {"stabilizationWindowSeconds": 600, "policies": [one_offload]},
        },
    }
