"""Where a pod's AWS credentials come from: IRSA, Pod Identity, keys, or the node."""

from dataclasses import dataclass
from typing import Any

from ..graph import Graph, Resource
from ..unknowns import UNKNOWN
from . import grouped, view
from .bindings import (
    ADDON,
    ADDON_ACCOUNTS,
    ANNOTATION,
    ASSOCIATION,
    POD_IDENTITY,
    Binding,
    bindings_by_cluster,
)
from .clusters import Cluster, in_doubt, named_cluster
from .controllers import AUTOSCALER, HANDLER, LOAD_BALANCER_CONTROLLER, Controller, controllers
from .iam import Request
from .logic import Maybe, both, either, every, no, some, sure
from .node_group import NodeGroup
from .node_groups import groups_of, node_groups, shows_all_groups
from .objects import find, is_absent, may_install
from .roles import ROLE, can, names_action
from .scheduling import fits
from .values import dig, entry, given, same, text, text_map, truth

_CREDENTIAL_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_ROLE_ARN", "AWS_SHARED_CREDENTIALS_FILE")
_TELLING_ACTIONS = {
    AUTOSCALER: "autoscaling:SetDesiredCapacity",
    HANDLER: "autoscaling:CompleteLifecycleAction",
}


@dataclass(eq=False)
class Client:
    """A pod that calls AWS."""

    title: str
    resource: Resource
    cluster: Cluster
    account: str
    controller: Controller | None
    binding: Binding | None
    own_credentials: Maybe
    hosts: list[NodeGroup]
    """The groups that it may be scheduled on."""
    on_host_network: Maybe
    reaches_metadata: Maybe


def calls_aws(controller: Controller) -> Maybe:
    if controller.title == AUTOSCALER:
        return same(controller.flag("cloud-provider"), "aws")
    if controller.title == HANDLER:
        return truth(controller.setting("enable-sqs-termination-draining"))
    return controller.title == LOAD_BALANCER_CONTROLLER


@view
def clients(graph: Graph) -> list[Client]:
    found = [client_of(graph, it) for it in controllers(graph) if calls_aws(it)]
    for addon in graph.of_type(ADDON):
        if text(addon.inputs, "addonName") == "aws-ebs-csi-driver":
            configured = any(
                addon.inputs.get(key) for key in ("configurationValues", "podIdentityAssociations")
            )
            cluster, account = named_cluster(graph, addon), ADDON_ACCOUNTS["aws-ebs-csi-driver"]
            found.append(
                _client(
                    graph,
                    "the EBS CSI driver",
                    addon,
                    cluster,
                    "kube-system",
                    account,
                    {},
                    no(sure(not configured)),
                )
            )
    return found


@view
def client_of(graph: Graph, controller: Controller) -> Client:
    workload = controller.workload
    account = controller.account
    declared = find(graph, workload, "ServiceAccount", account)
    annotations = [text_map(it.body, "metadata", "annotations") for it in declared]
    pod_annotations = text_map(workload.spec, "template", "metadata", "annotations")
    other_source = either(
        some(given(controller.variable(name)) for name in _CREDENTIAL_VARIABLES),
        "iam.amazonaws.com/role" in pod_annotations,
        some(None for it in annotations if entry(it, ANNOTATION) == UNKNOWN),
        no(
            sure(
                bool(declared)
                or account == "default"
                or bool(is_absent(graph, workload, "ServiceAccount", account))
            )
        ),
    )
    client = _client(
        graph,
        controller.title,
        workload.resource,
        workload.cluster,
        workload.namespace,
        account,
        workload.pod,
        other_source,
    )
    client.controller = controller
    return client


def _client(
    graph: Graph,
    title: str,
    resource: Resource,
    cluster: Cluster,
    namespace: str,
    account: str,
    pod: Any,
    other_source: Maybe,
) -> Client:
    def meant(binding: Binding) -> Maybe:
        if binding.resource is resource:
            return True
        return both(same(binding.namespace, namespace), same(binding.account, account))

    candidates = bindings_by_cluster(graph)[cluster]
    # Pod Identity wins where a service account has both.
    binding = max(filter(meant, candidates), key=lambda it: it.method == POD_IDENTITY, default=None)
    own = either(some(map(meant, candidates)), other_source)
    if own is False and not _shows_identities(graph, cluster, title):
        own = None
    hosts = [it for it in groups_of(graph, cluster) if fits(pod, it.labels, it.taints) is not False]
    on_host = truth(dig(pod, "hostNetwork"))
    reaches = either(
        on_host,
        some(it.pods_reach_metadata for it in hosts),
        no(sure(bool(hosts) and shows_all_groups(graph, cluster))),
    )
    return Client(
        title,
        resource,
        cluster,
        f"{namespace}/{account}",
        None,
        binding,
        own,
        hosts,
        on_host,
        reaches,
    )


def _shows_identities(graph: Graph, cluster: Cluster, title: str) -> bool:
    """Whether an identity, if there were one, would be in this stack."""
    if in_doubt(graph, ASSOCIATION) or may_install(graph, cluster, "eksctl|annotate") is not False:
        return False
    return cluster.resource is not None or _has_role_for(graph, title)


@view
def _has_role_for(graph: Graph, title: str) -> bool:
    """Whether the stack makes a role for this controller, other than a node's."""
    node_roles = {group.role for group in node_groups(graph)}
    others = (role for role in graph.of_type(ROLE) if role not in node_roles)
    return any(names_action(graph, role, _TELLING_ACTIONS.get(title, "")) for role in others)


def permitted(graph: Graph, client: Client, request: Request) -> Maybe:
    """Whether the client's credentials allow the request."""
    if client.binding:
        chained = client.binding.resource.inputs.get("targetRoleArn")
        return None if chained else can(graph, client.binding.role, request)
    if client.own_credentials is not False or not shows_all_groups(graph, client.cluster):
        return None
    answers = [can(graph, role, request) for role in {group.role for group in client.hosts}]
    return every(answers) or (None if some(answers) is not False or not answers else False)


def is_stranded(client: Client) -> bool:
    """Whether it has no credentials at all, which makes every other complaint moot."""
    return client.own_credentials is False and client.reaches_metadata is False


@view
def _by_binding(graph: Graph) -> dict[Binding | None, list[Client]]:
    return grouped(clients(graph), lambda client: client.binding)


def clients_of(graph: Graph, binding: Binding) -> list[Client]:
    return _by_binding(graph)[binding]
