"""AWS identity."""

from ..graph import Graph
from ..unknowns import UNKNOWN, is_unknown
from ..views.clusters import in_doubt, parts_of
from ..views.controllers import (
    AUTOSCALER,
    LOAD_BALANCER_CONTROLLER,
    POD_IDENTITY_AGENT,
    is_installed,
)
from ..views.iam import Request, service
from ..views.identity import (
    ADDON,
    ASSOCIATION,
    IRSA,
    POD_IDENTITY,
    Binding,
    Client,
    bindings,
    clients,
    clients_of,
    is_stranded,
    issuer_of,
    oidc_providers,
)
from ..views.logic import Maybe, both, either, every, no, some, sure
from ..views.manifests import may_install
from ..views.roles import can, trusts
from ..views.values import differs, dig, given, same, text, texts, truth
from .rule import Verdicts, listing, rule, sentence, when


@rule(
    "missing-identity",
    "error",
    clients,
    fix="Give the service account a role: annotate it with eks.amazonaws.com/role-arn (in the "
    "autoscaler's chart, under rbac.serviceAccount.annotations), or add a PodIdentityAssociation "
    "for its exact name and namespace.",
    symptoms=[
        "MissingRegion",
        "could not find region configuration",
        "NoCredentialProviders",
        "no EC2 IMDS role found",
    ],
)
def missing_identity(graph: Graph, client: Client) -> Verdicts:
    """Each controller that calls AWS has credentials.

    At a metadata hop limit of 1, the default of AL2023 managed groups, pods cannot borrow their
    node's role or region. IRSA and Pod Identity inject both, so a missing region is the first
    symptom; setting one only uncovers the missing credentials.
    """
    unaided = no(client.own_credentials)
    start = (
        f"{sentence(client.title)} runs as {client.account}, which has neither IRSA nor Pod "
        "Identity"
    )
    yield when(
        both(unaided, no(client.reaches_metadata)),
        client.resource,
        f"{start}, and its nodes keep pods from instance metadata. Every call to AWS will fail.",
    )
    closed = [group.label for group in client.hosts if group.pods_reach_metadata is False]
    if unaided and client.reaches_metadata and closed and not client.on_host_network:
        message = f"{start}. It will crash whenever it lands on {listing(closed)}."
        yield when(True, client.resource, message, "warning")


def _web_identity(
    binding: Binding,
    subject: str,
) -> Maybe:
    issuer = issuer_of(binding.cluster)

    def is_issuer(host: str) -> Maybe:
        return False if host.startswith("https://") else same(host, issuer)

    def principal(kind: str, name: str) -> Maybe:
        _, found, host = name.partition(":oidc-provider/")
        # An issuer from another stack cannot be compared, so its shape is all there is to judge.
        named = is_issuer(host) is not False if found else None if is_unknown(name) else False
        return both(same(kind, "Federated"), named)

    def context(key: str) -> str | None:
        host, _, claim = key.rpartition(":")
        if claim not in ("sub", "aud"):
            return UNKNOWN
        return None if is_issuer(host) is False else subject if claim == "sub" else binding.audience

    return trusts(binding.role, Request("sts:AssumeRoleWithWebIdentity", "*", context, principal))


def _pod_identity(binding: Binding, action: str) -> Maybe:
    tags = {
        "kubernetes-namespace": binding.namespace,
        "kubernetes-service-account": binding.account,
        "eks-cluster-name": binding.cluster.name,
        "eks-cluster-arn": binding.cluster.attribute("arn"),
    }
    untagged = truth(binding.resource.inputs.get("disableSessionTags"))

    def context(key: str) -> str | None:
        prefix, _, tag = key.lower().partition("/")
        if prefix == "aws:requesttag":
            return None if untagged else tags.get(tag, UNKNOWN)
        return tags["eks-cluster-arn"] if prefix == "aws:sourcearn" else UNKNOWN

    return trusts(binding.role, Request(action, "*", context, service("pods.eks.amazonaws.com")))


@rule(
    "trust-mismatch",
    "error",
    bindings,
    fix="For IRSA, allow sts:AssumeRoleWithWebIdentity to the cluster's OIDC provider, with "
    "ISSUER:sub equal to system:serviceaccount:NAMESPACE:NAME and ISSUER:aud equal to "
    "sts.amazonaws.com, where ISSUER has no https://. For Pod Identity, allow both sts:AssumeRole "
    "and sts:TagSession to pods.eks.amazonaws.com.",
    symptoms=[
        "Not authorized to perform sts:AssumeRoleWithWebIdentity",
        "WebIdentityErr",
        "Trust policy of the role provided is invalid",
    ],
)
def trust_mismatch(graph: Graph, binding: Binding) -> Verdicts:
    """A service account's role trusts that account.

    STS compares the trust policy with the pod's token. Charts derive the account's name from the
    release's, and Pulumi adds a random suffix to a release without a name, so a policy written by
    hand often names an account that does not exist.
    """
    role = binding.role
    if role is None:
        unusable = not is_unknown(binding.role_arn) and ":role/" not in binding.role_arn
        message = f"Service account {binding.label} is given something other than a role's ARN."
        yield when(sure(unusable), binding.resource, message)
        return
    if not is_unknown(binding.role_arn) and not binding.role_arn.startswith("arn:"):
        message = (
            f"Service account {binding.label} is given the name of role {role.name}, not its ARN."
        )
        yield when(True, binding.resource, message)
    start = f"Role {role.name} does not trust {binding.label}"
    if binding.method == IRSA:
        subject = f"system:serviceaccount:{binding.namespace}:{binding.account}"
        trusted = _web_identity(binding, subject)
        yield when(no(trusted), role, f"{start} through IRSA. STS will refuse the pod's token.")
        return
    for action in ("sts:AssumeRole", "sts:TagSession"):
        if action == "sts:AssumeRole" or not truth(
            binding.resource.inputs.get("disableSessionTags")
        ):
            message = (
                f"{start} with {action} through Pod Identity. The pod will get no credentials."
            )
            yield when(no(_pod_identity(binding, action)), role, message)


@rule(
    "trust-too-broad",
    "warning",
    lambda graph: [it for it in bindings(graph) if it.method == IRSA],
    fix="Add a StringEquals condition on ISSUER:sub that names the one service account.",
)
def trust_too_broad(graph: Graph, binding: Binding) -> Verdicts:
    """An IRSA role trusts only some service accounts.

    Without a condition on the token's subject, anyone who can start a pod can take the role.
    """
    if binding.role:
        anyone = _web_identity(binding, "system:serviceaccount:any-namespace:any-account")
        yield when(
            anyone, binding.role, f"Any pod in the cluster can assume role {binding.role.name}."
        )


@rule(
    "oidc-provider",
    "error",
    lambda graph: [it for it in bindings(graph) if it.method == IRSA],
    fix="Create an iam.OpenIdConnectProvider with the cluster's issuer as its url and "
    "sts.amazonaws.com among its client ids.",
    symptoms=[
        "No OpenIDConnect provider found in your account",
        "InvalidIdentityToken",
        "Incorrect token audience",
    ],
)
def oidc_provider(graph: Graph, binding: Binding) -> Verdicts:
    """A cluster that uses IRSA has an OIDC provider for the audience sts.amazonaws.com.

    EKS gives each cluster an issuer, but IAM knows of it only once a provider is created for it.
    """
    providers = oidc_providers(graph, binding.cluster)
    for provider in (it for it, is_ours in providers.items() if is_ours and not it.external):
        accepted = some(
            same(it, binding.audience) for it in texts(provider.inputs, "clientIdLists")
        )
        message = (
            f"The OIDC provider does not accept the audience {binding.audience}. STS will refuse "
            "every token."
        )
        yield when(no(accepted), provider, message)
    exists = either(some(providers.values()), may_install(graph, binding.cluster, "oidc"))
    yield when(
        both(no(exists), sure(binding.cluster.resource is not None)),
        binding.resource,
        f"Service account {binding.label} uses IRSA, but the cluster has no OIDC provider. STS "
        "cannot verify its token.",
    )


@rule(
    "pod-identity-agent",
    "error",
    lambda graph: [it for it in bindings(graph) if it.method == POD_IDENTITY],
    fix="Install the eks-pod-identity-agent add-on, attach AmazonEKSWorkerNodePolicy to the node "
    "roles, and run Cluster Autoscaler 1.29 or later.",
    symptoms=["169.254.170.23", "invalid endpoint host", "eks-auth:AssumeRoleForPodIdentity"],
)
def pod_identity_agent(graph: Graph, binding: Binding) -> Verdicts:
    """Pod Identity has its agent, and pods recent enough to use it.

    An association only tells pods where to ask. The agent on each node answers, using the node's
    role, and only AWS SDKs from late 2023 on will ask it.
    """
    cluster = binding.cluster
    addons = [text(it.inputs, "addonName") for it in parts_of(graph, cluster, ADDON)]
    installed = either(
        some(same(name, "eks-pod-identity-agent") for name in addons),
        truth(dig(cluster.resource.inputs, "computeConfig", "enabled"))
        if cluster.resource
        else None,
        is_installed(graph, POD_IDENTITY_AGENT, cluster),
        no(sure(not in_doubt(graph, ADDON))),
    )
    message = (
        f"Service account {binding.label} uses Pod Identity, but the cluster has no agent to "
        "serve credentials."
    )
    yield when(no(installed), binding.resource, message)
    for client in clients_of(graph, binding):
        request = Request("eks-auth:AssumeRoleForPodIdentity")
        roles = {group.role for group in client.hosts}
        if roles:
            message = (
                f"The nodes that run {client.title} may not call {request.action}, so the agent "
                "cannot serve it."
            )
            yield when(
                every(no(can(graph, role, request)) for role in roles), client.resource, message
            )
        if client.controller and client.title == AUTOSCALER:
            message = (
                "Cluster Autoscaler is older than 1.29, and its AWS SDK cannot use Pod Identity."
            )
            yield when(client.controller.older_than(1, 29), client.resource, message)


@rule(
    "identity-order",
    "warning",
    clients,
    fix="Add the PodIdentityAssociation to the controller's depends_on.",
)
def identity_order(graph: Graph, client: Client) -> Verdicts:
    """A controller is created after its Pod Identity association.

    Credentials are injected only when a pod is admitted. A pod that comes first crashes until
    someone deletes it.
    """
    link = client.binding.resource if client.binding else None
    if link and link.type == ASSOCIATION and client.controller:
        message = (
            f"{sentence(client.title)} does not wait for association {link.name}, so its first "
            "pod may get no credentials."
        )
        yield when(not graph.depends_on(client.resource, link), client.resource, message)


@rule(
    "aws-region",
    "error",
    lambda graph: [it for it in clients(graph) if not is_stranded(it)],
    fix="Set the cluster's region: awsRegion in the autoscaler's and the handler's charts, region "
    "and vpcId in the load balancer controller's, or AWS_REGION on the container.",
    symptoms=["Missing Region", "failed to get VPC ID", "failed to introspect vpcID"],
)
def aws_region(graph: Graph, client: Client) -> Verdicts:
    """Each controller is told its cluster's region.

    The autoscaler's chart defaulted to us-east-1 through 9.46.3. A region that is not set comes
    only from the identity webhook or from instance metadata.
    """
    controller = client.controller
    if controller is None:
        return
    title, home = sentence(client.title), client.cluster.region
    region = controller.setting("aws-region") or controller.variable("AWS_DEFAULT_REGION")
    if region:
        message = (
            f"{title} is set to {region}, but its cluster is in {home}. It will find none of the "
            "cluster's resources."
        )
        yield when(differs(region, home), client.resource, message)
    elif client.title == AUTOSCALER and client.binding:
        message = f"{title} is given no region, and relies on the identity webhook to inject one."
        yield when(True, client.resource, message, "warning")
    elif client.title == AUTOSCALER:
        message = f"{title} is given no region and cannot reach instance metadata. It will crash."
        keys = given(controller.variable("AWS_ACCESS_KEY_ID"))
        if keys is not False:
            yield when(both(keys, no(client.reaches_metadata)), client.resource, message)
    if client.title == LOAD_BALANCER_CONTROLLER:
        told = given(controller.flag("aws-vpc-id") or controller.flag("aws-vpc-tags"))
        message = f"{title} is given no VPC and cannot reach instance metadata. It will crash."
        yield when(no(either(told, client.reaches_metadata)), client.resource, message)
