"""Every AWS resource that the engine sends, before the real terraform-provider-aws."""

from dataclasses import replace

import pytest

from tests.integration import stacks
from tests.integration.real.terraform import AwsProvider
from tests.integration.standins import aws
from tests.integration.standins.values import with_value

EKS_STACKS = stacks.having(stacks.EKS)


@pytest.fixture(scope="session")
def provider(tmp_path_factory):
    return AwsProvider(tmp_path_factory.mktemp("tofu"))


def aws_resources(workspace):
    found = [live for live in workspace.cloud.resources.values() if live.type.startswith("aws:")]
    assert found
    return found


def longest_names(config):
    config.pop(stacks.NIFI, None)  # It refers to pools by name, and has no AWS resource.
    cluster = config[stacks.EKS]
    cluster["name"] = "c" * 100
    for pool in cluster["pools"]:
        pool["name"] = pool["name"].ljust(63, "p")
    cluster["identities"] = [
        {
            "namespace": "n" * 63,
            "serviceAccount": ".".join(["s" * 63] * 3 + ["s" * 61]),
            "policyArns": [f"arn:aws:iam::aws:policy/{'P' * 128}"],
            "statements": [{"actions": ["s3:GetObject"], "resources": ["*"]}],
        }
    ]
    cluster["tags"] = {"k" * 128: "v" * 256}


@pytest.mark.parametrize("stack", EKS_STACKS)
def test_provider_accepts_every_resource_also_with_the_longest_names(provider, deployed, stack):
    resources = aws_resources(deployed(stack)) + aws_resources(deployed(stack, longest_names))

    assert provider.complaints(resources) == []


def test_provider_rejects_what_is_wrong(provider, deployed):
    cloud = deployed("eks-irsa").cloud
    spoilt = [
        (aws.ROLE, "namePrefix", "r" * 39),
        (aws.ROLE, "assumeRolePolicy", "{"),
        (aws.NODE_GROUP, "amiType", "AL2023"),
        (aws.NODE_GROUP, "scalingConfig.maxSize", 0),
        (aws.CLUSTER, "vpcConfig.subnets", []),
    ]
    resources = []
    for type_, path, value in spoilt:
        live = cloud.all(type_)[0]
        resources.append(replace(live, inputs=with_value(live.inputs, path, value)))

    complaints = "\n".join(provider.complaints(resources))

    for expected in (
        "length of name_prefix",
        "assume_role_policy",
        "ami_type",
        "max_size",
        '"subnets"',
    ):
        assert expected in complaints


def test_stand_ins_replace_on_what_the_provider_replaces_on(provider, deployed):
    edits = {}
    for stack in EKS_STACKS:
        for live in aws_resources(deployed(stack)):
            for path in provider.argument_paths(live.type, live.inputs):
                edits[live.type, path] = (live.type, live.inputs, path)

    verdicts = provider.replaces_on(list(edits.values()))

    real = {edit for edit, replaces in zip(edits, verdicts, strict=True) if replaces}
    ours = {
        (type_, path)
        for type_, inputs, path in edits.values()
        if aws.KINDS[type_].replaced_by(inputs, with_value(inputs, path, "other"))
    }
    assert (aws.NODE_GROUP, "instanceTypes") in real
    assert (sorted(ours - real), sorted(real - ours)) == ([], [])
