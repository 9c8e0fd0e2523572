import json

import pulumi
import pulumi_aws as aws
import pytest

from clusterwire.aws import EksCluster, EksSpec
from clusterwire_policy.testing import check, run
from tests.components.aws import eks
from tests.components.aws.eks import build, pool, section
from tests.components.support import RELEASE, changed, faults_of, planned, release

KEY = "arn:aws:kms:eu-west-1:111122223333:key/1234"
VIEWER = "arn:aws:iam::111122223333:user/viewer"


def as_caller(arn):
    answer = {"arn": arn, "accountId": arn.split(":")[4]}
    return {"aws:index/getCallerIdentity:getCallerIdentity": lambda _: answer}


def running(**keys):
    """Look-ups that answer with the cluster that these settings built."""
    inputs = build(**keys).one(eks.CLUSTER).inputs
    live = {**inputs, "kubernetesNetworkConfigs": [inputs["kubernetesNetworkConfig"]]}
    return eks.cluster_exists(live)


def sign_in_flags(kubeconfig):
    arguments = json.loads(kubeconfig)["users"][0]["user"]["exec"]["args"]
    return dict(zip(arguments[2::2], arguments[3::2], strict=True))


def test_access_comes_only_from_the_listed_principals():
    graph = build(viewers=[VIEWER])
    access = graph.one(eks.CLUSTER).inputs["accessConfig"]
    assert access == {"authenticationMode": "API", "bootstrapClusterCreatorAdminPermissions": False}
    granted = {
        each.inputs["principalArn"]: each.inputs["policyArn"].rpartition("/")[2]
        for each in graph.of_type(eks.ACCESS_POLICY)
    }
    assert granted == {eks.ADMIN: "AmazonEKSClusterAdminPolicy", VIEWER: "AmazonEKSViewPolicy"}


@pytest.mark.parametrize(("cidrs", "public"), [(["198.51.100.7"], True), ([], False)])
def test_the_public_endpoint_exists_only_for_the_ranges_given(cidrs, public):
    vpc = build(publicAccessCidrs=cidrs).one(eks.CLUSTER).inputs["vpcConfig"]
    assert (vpc["endpointPrivateAccess"], vpc["endpointPublicAccess"]) == (True, public)
    assert vpc.get("publicAccessCidrs") == (["198.51.100.7/32"] if public else None)


@pytest.mark.parametrize("stack", ["eks-irsa", "eks-pod-identity", "eks-spot"])
def test_creation_order(stack):
    graph = planned(stack)
    cluster, follows = graph.one(eks.CLUSTER), graph.depends_on
    logs = graph.one("aws:cloudwatch/logGroup:LogGroup")
    assert logs.inputs["name"] == f"/aws/eks/{stack}/cluster"
    assert follows(cluster, logs)
    assert cluster.inputs["bootstrapSelfManagedAddons"] is False
    admin = graph.one(eks.ACCESS_POLICY, f"{stack}.111122223333:role/platform-admin")
    assert follows(graph.one(eks.PROVIDER), admin)

    early = {"vpc-cni", "kube-proxy"} | (set() if "irsa" in stack else {"eks-pod-identity-agent"})
    before = [
        *graph.of_type(eks.ROUTE, "aws:ec2/routeTableAssociation:RouteTableAssociation"),
        *(eks.addon(graph, name) for name in early),
    ]
    late = [eks.addon(graph, n) for n in ("coredns", "aws-ebs-csi-driver", "metrics-server")]
    for group in graph.of_type(eks.NODE_GROUP, eks.GROUP):
        grants = [each for each in graph.of_type(eks.ATTACHMENT) if each.parent == group.parent]
        assert grants
        assert all(follows(group, each) for each in [*before, *grants])
        assert all(follows(each, group) for each in [*late, *graph.of_type(RELEASE)])
    assert follows(release(graph, "cluster-autoscaler"), eks.addon(graph, "coredns"))


def test_the_default_storage_class_is_encrypted_gp3_and_follows_its_driver():
    graph = planned("eks-irsa")
    storage = graph.one("kubernetes:storage.k8s.io/v1:StorageClass")
    assert storage.inputs["parameters"] == {"type": "gp3", "encrypted": "true"}
    assert "true" in storage.inputs["metadata"]["annotations"].values()
    assert graph.depends_on(storage, eks.addon(graph, "aws-ebs-csi-driver"))


def test_every_taggable_resource_is_tagged():
    graph = build(pool("own", kind="self-managed"), identity="irsa", tags={"team": "a"})
    untaggable = {eks.ROUTE, eks.ATTACHMENT, eks.ROLE_POLICY, eks.ACCESS_POLICY, eks.HOOK}
    untaggable |= {eks.QUEUE_POLICY, "aws:ec2/routeTableAssociation:RouteTableAssociation"}
    untaggable |= {"aws:cloudwatch/eventTarget:EventTarget", "aws:autoscaling/tag:Tag"}
    for resource in graph.resources:
        if resource.type.startswith("aws:") and resource.type not in untaggable:
            tags = (
                eks.group_tags(resource) if resource.type == eks.GROUP else resource.inputs["tags"]
            )
            assert tags["team"] == "a", resource.urn


def test_the_provider_signs_in_as_the_aws_provider_and_the_export_as_its_user():
    graph = build(config={"aws:profile": "ops", "aws:assumeRoles": [{"roleArn": eks.ADMIN}]})
    provider = graph.one(eks.PROVIDER)
    flags = sign_in_flags(provider.inputs["kubeconfig"])
    assert (flags["--profile"], flags["--role-arn"]) == ("ops", eks.ADMIN)
    assert provider.is_secret("kubeconfig")
    assert provider.inputs["clusterIdentifier"] == graph.one(eks.CLUSTER).outputs["arn"]
    assert not {"--profile", "--role-arn"} & set(sign_in_flags(graph.outputs["kubeconfig"]))


def test_a_chain_of_roles_is_refused():
    chain = {"aws:assumeRoles": [{"roleArn": eks.ADMIN}, {"roleArn": eks.ADMIN}]}
    assert "aws:profile" in faults_of(build, config=chain)["aws:assumeRoles"]


def test_two_clusters_under_two_providers_do_not_collide():
    def program():
        for name, pool_name, region in [
            ("prod", "eu-a", "eu-west-1"),
            ("prod-eu", "a", "us-east-2"),
        ]:
            roles = [{"role_arn": f"{eks.ADMIN}-{name}"}]
            provider = aws.Provider(name, region=region, profile=name, assume_roles=roles)
            spec = EksSpec.model_validate(section(pool(pool_name, kind="self-managed"), name=name))
            EksCluster(name, spec, pulumi.ResourceOptions(providers=[provider]))

    graph = run(program)
    for name, region in [("prod", "eu-west-1"), ("prod-eu", "us-east-2")]:
        flags = sign_in_flags(graph.one(eks.PROVIDER, name).inputs["kubeconfig"])
        assert (flags["--region"], flags["--profile"]) == (region, name)
        assert flags["--role-arn"] == f"{eks.ADMIN}-{name}"
    in_aws = [r for r in graph.resources if r.type.startswith("aws:")]
    assert all(r.name.split(".")[0] == graph.provider_of(r).name for r in in_aws)
    named = [r for r in in_aws if "name" in r.inputs and r.type not in (eks.ROLE_POLICY, eks.HOOK)]
    assert len({(r.type, r.inputs["name"]) for r in named}) == len(named)
    assert check(graph) == []


def test_adding_resizing_or_removing_a_pool_changes_nothing_else():
    one, two, resized = build(), build(pool("b")), build(pool("b", maxSize=9))
    assert changed(one, two) == changed(two, one) == []
    assert [(r.type, r.name) for r in changed(two, resized)] == [(eks.NODE_GROUP, "prod.b")]


@pytest.mark.parametrize(
    "caller",
    ["arn:aws:sts::111122223333:assumed-role/Ops/ci", "arn:aws:iam::111122223333:role/sso/eu/Ops"],
)
def test_a_deployer_among_the_admins_passes_whatever_the_role_path(caller):
    graph = build(admins=["arn:aws:iam::111122223333:role/sso/eu/Ops"], calls=as_caller(caller))
    assert graph.one(eks.CLUSTER)


@pytest.mark.parametrize(
    "caller",
    [
        "arn:aws:sts::444455556666:assumed-role/admin/ci",
        "arn:aws:iam::111122223333:user/admin",
        "arn:aws:iam::111122223333:root",
    ],
)
def test_a_deployer_who_is_no_admin_is_refused(caller):
    assert caller in faults_of(build, calls=as_caller(caller))["admins"]


@pytest.mark.parametrize(
    ("before", "after", "key", "words"),
    [
        ({"version": "1.34"}, {}, "version", "Set it to 1.35"),
        ({}, {"version": "1.35"}, "version", "downgraded"),
        ({}, {"serviceCidr": "172.21.0.0/16"}, "serviceCidr", "would replace"),
        ({}, {"network": {"cidr": "10.1.0.0/16"}}, "network", "would replace"),
        ({"kmsKeyArn": KEY}, {}, "kmsKeyArn", "would replace"),
        ({}, {"network": {"zoneCount": 2}}, "network.zones", "eu-west-1c"),
    ],
)
def test_an_edit_that_would_break_a_running_cluster_is_refused(before, after, key, words):
    assert words in faults_of(build, calls=running(**before), **after)[key]


def test_one_minor_a_key_and_a_zone_can_be_added():
    graph = build(calls=running(version="1.35"), kmsKeyArn=KEY, network={"zoneCount": 4})
    assert graph.one(eks.CLUSTER).inputs["encryptionConfig"]["provider"]["keyArn"] == KEY


def test_deletion_protection_puts_a_protected_guard_behind_everything():
    graph = build(pool("own", kind="self-managed"), deletionProtection=True)
    cluster = graph.one(eks.CLUSTER)
    assert cluster.protect
    assert cluster.inputs["deletionProtection"]
    guard = max(graph.of_type("clusterwire:index:DeletionGuard"), key=lambda g: len(g.dependencies))
    assert guard.protect
    assert [r.urn for r in graph.resources if r.custom and not graph.depends_on(guard, r)] == []
    assert not graph.one(eks.NODE_GROUP).protect
