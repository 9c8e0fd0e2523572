"""Which role EKS would give a service account, judged from what is in the stand-in cloud."""

import json

from tests.integration.standins import aws

ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"


def role_of(cloud, namespace, account, annotations):
    """`(mode, role)`, or None where the pod would have no credentials. Pod Identity wins."""
    for association in cloud.all(aws.ASSOCIATION, namespace=namespace, serviceAccount=account):
        return _through_pod_identity(cloud, association.inputs["roleArn"], namespace, account)
    if ROLE_ANNOTATION in annotations:
        return _through_irsa(cloud, annotations[ROLE_ANNOTATION], namespace, account)
    return None


def _through_pod_identity(cloud, arn, namespace, account):
    if not cloud.all(aws.ADDON, addonName="eks-pod-identity-agent"):
        return None
    cluster = cloud.one(aws.CLUSTER).outputs
    request = {
        "aws:RequestTag/eks-cluster-arn": cluster["arn"],
        "aws:RequestTag/eks-cluster-name": cluster["name"],
        "aws:RequestTag/kubernetes-namespace": namespace,
        "aws:RequestTag/kubernetes-service-account": account,
    }
    principal = {"Service": "pods.eks.amazonaws.com"}
    role = _trusting(cloud, arn, principal, {"sts:AssumeRole", "sts:TagSession"}, request)
    return role and ("pod-identity", role)


def _through_irsa(cloud, arn, namespace, account):
    issuer = cloud.one(aws.CLUSTER).outputs["identities"][0]["oidcs"][0]["issuer"]
    issuer = issuer.removeprefix("https://")
    request = {
        f"{issuer}:sub": f"system:serviceaccount:{namespace}:{account}",
        f"{issuer}:aud": "sts.amazonaws.com",
    }
    for provider in cloud.all(aws.OIDC_PROVIDER, url=issuer):
        principal = {"Federated": provider.outputs["arn"]}
        role = _trusting(cloud, arn, principal, {"sts:AssumeRoleWithWebIdentity"}, request)
        return role and ("irsa", role)
    return None


def _trusting(cloud, arn, principal, actions, request):
    for role in cloud.all(aws.ROLE, arn=arn):
        for statement in json.loads(role.inputs["assumeRolePolicy"])["Statement"]:
            conditions = statement.get("Condition", {})
            assert set(conditions) <= {"StringEquals", "ArnEquals"}, "only equality is evaluated"
            if (
                statement["Effect"] == "Allow"
                and statement["Principal"] == principal
                and actions <= _as_set(statement["Action"])
                and all(
                    request.get(key) in _as_set(allowed)
                    for test in conditions.values()
                    for key, allowed in test.items()
                )
            ):
                return role
    return None


def _as_set(value):
    return {value} if isinstance(value, str) else set(value)
