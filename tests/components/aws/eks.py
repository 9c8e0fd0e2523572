"""Small EKS specs to vary, and the type tokens of what they build."""

from tests.components.support import run_stack

CLUSTER = "aws:eks/cluster:Cluster"
NODE_GROUP = "aws:eks/nodeGroup:NodeGroup"
ADDON = "aws:eks/addon:Addon"
ASSOCIATION = "aws:eks/podIdentityAssociation:PodIdentityAssociation"
ACCESS_ENTRY = "aws:eks/accessEntry:AccessEntry"
ACCESS_POLICY = "aws:eks/accessPolicyAssociation:AccessPolicyAssociation"
ROLE = "aws:iam/role:Role"
ROLE_POLICY = "aws:iam/rolePolicy:RolePolicy"
ATTACHMENT = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
TEMPLATE = "aws:ec2/launchTemplate:LaunchTemplate"
SUBNET = "aws:ec2/subnet:Subnet"
ROUTE = "aws:ec2/route:Route"
GROUP = "aws:autoscaling/group:Group"
HOOK = "aws:autoscaling/lifecycleHook:LifecycleHook"
RULE = "aws:cloudwatch/eventRule:EventRule"
QUEUE_POLICY = "aws:sqs/queuePolicy:QueuePolicy"
LAUNCH_SPEC = "spotinst:aws/oceanLaunchSpec:OceanLaunchSpec"
PROVIDER = "pulumi:providers:kubernetes"

ADMIN = "arn:aws:iam::111122223333:role/admin"
CONFIG = {"aws:region": "eu-west-1", "spotinst:account": "act-1", "spotinst:token": "spot-secret"}


def pool(name="system", **keys):
    return {"name": name, "instanceTypes": ["m7i.large"], "minSize": 1, "maxSize": 3, **keys}


def section(*more_pools, **keys):
    return {
        "name": "prod",
        "version": "1.36",
        "admins": [ADMIN],
        "publicAccessCidrs": ["203.0.113.0/24"],
        "pools": [pool(), *more_pools],
        **keys,
    }


def build(*more_pools, calls=None, config=None, **keys):
    return run_stack({**CONFIG, **(config or {}), "eks": section(*more_pools, **keys)}, calls=calls)


def cluster_exists(live=None, node_groups=()):
    """Look-ups that answer as for a later update."""
    return {
        "aws:eks/getClusters:getClusters": lambda _: {"names": ["prod"]},
        "aws:eks/getCluster:getCluster": lambda _: live or {"version": "1.36"},
        "aws:eks/getNodeGroups:getNodeGroups": lambda _: {"names": list(node_groups)},
        "aws:autoscaling/getAmiIds:getAmiIds": lambda _: {"names": []},
    }


def addon(graph, name):
    [found] = [each for each in graph.of_type(ADDON) if each.inputs["addonName"] == name]
    return found


def group_tags(group):
    return {tag["key"]: tag["value"] for tag in group.inputs["tags"]}
