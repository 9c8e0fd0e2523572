"""Trust and permission documents."""

from collections.abc import Iterable, Mapping
from typing import Any

from clusterwire.aws.plans import node_tags
from clusterwire.aws.specs.identity import Statement
from clusterwire.core.fields import TextInput
from clusterwire.core.names import fit

Document = dict[str, Any]
STS_AUDIENCE = "sts.amazonaws.com"


def role_prefix(*parts: str) -> str:
    """Role names are global to an account, so the provider adds a suffix to these 38 characters."""
    return fit("-".join(parts), 37) + "-"


def document(*statements: Mapping[str, Any]) -> Document:
    return {"Version": "2012-10-17", "Statement": list(statements)}


def permissions(statements: Iterable[Statement]) -> Document:
    return document(
        *(
            {"Effect": s.effect, "Action": list(s.actions), "Resource": list(s.resources)}
            | ({"Condition": s.conditions} if s.conditions else {})
            for s in statements
        )
    )


def service_trust(service: str) -> Document:
    return document(
        {"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"}
    )


def irsa_trust(provider_arn: str, issuer: str, namespace: str, account: str) -> Document:
    host = issuer.removeprefix("https://")
    claims = {
        f"{host}:sub": f"system:serviceaccount:{namespace}:{account}",
        f"{host}:aud": STS_AUDIENCE,
    }
    return document(
        {
            "Effect": "Allow",
            "Principal": {"Federated": provider_arn},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {"StringEquals": claims},
        }
    )


def pod_identity_trust(cluster: str, namespace: str, account: str) -> Document:
    session_tags = {
        "aws:RequestTag/eks-cluster-name": cluster,
        "aws:RequestTag/kubernetes-namespace": namespace,
        "aws:RequestTag/kubernetes-service-account": account,
    }
    return document(
        {
            "Effect": "Allow",
            "Principal": {"Service": "pods.eks.amazonaws.com"},
            "Action": ["sts:AssumeRole", "sts:TagSession"],
            "Condition": {"StringEquals": session_tags},
        }
    )


def _on_tagged_groups(actions: list[str], groups: TextInput, key: str, value: str) -> Statement:
    """By tag, because the ARNs of a hundred groups would not fit in a policy."""
    required = {f"autoscaling:ResourceTag/{key}": value}
    return Statement(actions=actions, resources=[groups], conditions={"StringEquals": required})


def autoscaler_statements(
    cluster: str, groups: TextInput, node_groups: TextInput
) -> list[Statement]:
    """The actions of cluster-autoscaler/cloudprovider/aws/README.md."""
    reads = [
        "autoscaling:DescribeAutoScalingGroups",
        "autoscaling:DescribeAutoScalingInstances",
        "autoscaling:DescribeLaunchConfigurations",
        "autoscaling:DescribeScalingActivities",
        "ec2:DescribeImages",
        "ec2:DescribeInstanceTypes",
        "ec2:DescribeLaunchTemplateVersions",
        "ec2:GetInstanceTypesFromInstanceRequirements",
    ]
    writes = ["autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup"]
    return [
        Statement(actions=reads, resources=["*"]),
        Statement(actions=["eks:DescribeNodegroup"], resources=[node_groups]),
        _on_tagged_groups(writes, groups, node_tags.ownership_key(cluster), "owned"),
    ]


def handler_statements(cluster: str, groups: TextInput, queue_arn: TextInput) -> list[Statement]:
    """The calls that the handler makes in queue mode, without heartbeats."""
    return [
        Statement(actions=["ec2:DescribeInstances"], resources=["*"]),
        Statement(actions=["sqs:ReceiveMessage", "sqs:DeleteMessage"], resources=[queue_arn]),
        _on_tagged_groups(
            ["autoscaling:CompleteLifecycleAction"],
            groups,
            node_tags.drain_key(cluster),
            node_tags.DRAINED,
        ),
    ]


def queue_policy(queue_arn: TextInput, rule_arns: Iterable[TextInput]) -> Document:
    return document(
        {
            "Effect": "Allow",
            "Principal": {"Service": "events.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": queue_arn,
            "Condition": {"ArnEquals": {"aws:SourceArn": list(rule_arns)}},
        }
    )
