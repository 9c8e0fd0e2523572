import pulumi_aws as aws
import pulumi_kubernetes as k8s
import pytest

from clusterwire.aws import AutoscalerSpec, ClusterAutoscaler, ClusterRef
from clusterwire_policy.testing import run
from tests.components.aws import eks
from tests.components.aws.eks import build
from tests.components.support import document, faults_of, planned, release

ANNOTATION = "eks.amazonaws.com/role-arn"


def autoscaler_of(graph):
    chart = release(graph, "cluster-autoscaler")
    [role] = [r for r in graph.of_type(eks.ROLE) if "ClusterAutoscaler" in r.urn]
    [policy] = [p for p in graph.of_type(eks.ROLE_POLICY) if p.parent == role.parent]
    return chart, role, policy


def test_irsa_trusts_exactly_the_account_that_the_chart_annotates():
    graph = planned("eks-irsa")
    chart, role, policy = autoscaler_of(graph)
    account = chart.inputs["values"]["rbac"]["serviceAccount"]
    assert account["annotations"] == {ANNOTATION: role.outputs["arn"]}
    oidc = graph.one("aws:iam/openIdConnectProvider:OpenIdConnectProvider")
    host = oidc.inputs["url"].removeprefix("https://")
    [trust] = document(role, "assumeRolePolicy")["Statement"]
    assert trust["Principal"] == {"Federated": oidc.outputs["arn"]}
    assert trust["Condition"]["StringEquals"] == {
        f"{host}:sub": f"system:serviceaccount:{chart.inputs['namespace']}:{account['name']}",
        f"{host}:aud": oidc.inputs["clientIdLists"][0],
    }
    assert graph.depends_on(chart, policy)
    assert not graph.of_type(eks.ASSOCIATION)


def test_pod_identity_is_in_force_before_the_chart_starts():
    graph = planned("eks-pod-identity")
    chart, role, policy = autoscaler_of(graph)
    [association] = [a for a in graph.of_type(eks.ASSOCIATION) if a.parent == role.parent]
    [delay] = [s for s in graph.of_type("time:index/sleep:Sleep") if s.parent == role.parent]
    account = chart.inputs["values"]["rbac"]["serviceAccount"]
    assert association.inputs["serviceAccount"] == account["name"]
    assert association.inputs["roleArn"] == role.outputs["arn"]
    [trust] = document(role, "assumeRolePolicy")["Statement"]
    assert trust["Action"] == ["sts:AssumeRole", "sts:TagSession"]
    assert graph.depends_on(delay, association)
    for each in (delay, policy, eks.addon(graph, "eks-pod-identity-agent")):
        assert graph.depends_on(chart, each)


def test_the_autoscaler_can_change_only_groups_that_this_cluster_owns():
    graph = build(eks.pool("own", kind="self-managed"))
    *reads, writes = document(autoscaler_of(graph)[2], "policy")["Statement"]
    assert all(":Describe" in a or ":Get" in a for read in reads for a in read["Action"])
    [(key, value)] = writes["Condition"]["StringEquals"].items()
    assert key == "autoscaling:ResourceTag/kubernetes.io/cluster/prod"
    assert eks.group_tags(graph.one(eks.GROUP))[key.partition("/")[2]] == value
    assert writes["Resource"] == ["arn:aws:autoscaling:eu-west-1:*:autoScalingGroup:*"]


@pytest.mark.parametrize("version", ["1.33", "1.36"])
def test_the_image_follows_the_cluster_and_extra_values_are_merged(version):
    graph = build(version=version, autoscaler={"values": {"extraArgs": {"v": 2}}})
    chart = release(graph, "cluster-autoscaler")
    values = chart.inputs["values"]
    assert values["image"]["tag"].startswith(f"v{version}.")
    assert graph.one(eks.CLUSTER).urn in chart.property_dependencies["values"]
    assert values["awsRegion"] == "eu-west-1"
    assert values["extraArgs"]["v"] == 2
    assert values["extraArgs"]["balance-similar-node-groups"] is True


@pytest.mark.parametrize("name", ["vpc-cni", "aws-ebs-csi-driver"])
def test_addons_that_call_aws_have_a_role_and_restart_when_the_mode_changes(name):
    irsa, pods = build(identity="irsa"), build(identity="pod-identity")
    roles = {
        role.outputs["arn"] for role in irsa.of_type(eks.ROLE) if "WorkloadIdentity" in role.urn
    }
    assert eks.addon(irsa, name).inputs["serviceAccountRoleArn"] in roles
    assert any(pods.depends_on(eks.addon(pods, name), a) for a in pods.of_type(eks.ASSOCIATION))
    settings = [eks.addon(graph, name).inputs["configurationValues"] for graph in (irsa, pods)]
    assert settings[0] != settings[1]


def test_a_declared_identity_gets_its_account_policies_and_namespace():
    mine = {
        "namespace": "shop",
        "serviceAccount": "web",
        "policyArns": "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess",
        "statements": {"actions": "sqs:SendMessage", "resources": "*"},
    }
    graph = build(identity="irsa", identities=[mine], namespaces="shop")
    role, account = (
        graph.one(eks.ROLE, "prod.shop/web"),
        graph.one("kubernetes:core/v1:ServiceAccount"),
    )
    assert account.inputs["metadata"]["annotations"] == {ANNOTATION: role.outputs["arn"]}
    assert graph.outputs["identityRoleArns"] == {"shop/web": role.outputs["arn"]}
    grants = [g for g in graph.of_type(eks.ATTACHMENT, eks.ROLE_POLICY) if g.parent == role.parent]
    assert len(grants) == 2
    for each in [*grants, graph.one("kubernetes:core/v1:Namespace")]:
        assert graph.depends_on(account, each)


def attach_to_foreign_cluster(**keys):
    def program():
        cluster = ClusterRef(
            resource=aws.eks.Cluster.get("theirs", "theirs"),
            name="theirs",
            version="1.36",
            provider=k8s.Provider("theirs", kubeconfig="{}"),
            **keys,
        )
        ClusterAutoscaler("scaler", AutoscalerSpec(), cluster=cluster)

    return run(program, config=eks.CONFIG)


def test_the_autoscaler_attaches_to_a_cluster_of_other_code():
    graph = attach_to_foreign_cluster(identity="irsa", oidc_provider_arn="arn:oidc")
    chart, role, _ = autoscaler_of(graph)
    assert chart.inputs["values"]["autoDiscovery"] == {"clusterName": "theirs"}
    assert (
        document(role, "assumeRolePolicy")["Statement"][0]["Principal"]["Federated"] == "arn:oidc"
    )
    assert graph.provider_of(chart).name == "theirs"


def test_irsa_without_an_oidc_provider_is_refused():
    assert "oidcProviderArn" in faults_of(attach_to_foreign_cluster, identity="irsa")
