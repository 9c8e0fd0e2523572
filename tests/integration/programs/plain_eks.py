"""An EKS cluster in the plain SDK, for the programs beside this file to build on."""

import base64

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s

NAME = "shop"
REGION = "eu-west-1"
SUBNETS = ["subnet-0aaa1111", "subnet-0bbb2222"]
IMDS = {"http_tokens": "required", "http_put_response_hop_limit": 1}


def policy(*statements):
    allowed = [{"Effect": "Allow"} | statement for statement in statements]
    return pulumi.Output.json_dumps({"Version": "2012-10-17", "Statement": allowed})


def role(name, service, *managed, actions=("sts:AssumeRole",)):
    trust = policy({"Principal": {"Service": f"{service}.amazonaws.com"}, "Action": list(actions)})
    made = aws.iam.Role(name, assume_role_policy=trust)
    for each in managed:
        arn = f"arn:aws:iam::aws:policy/{each}"
        aws.iam.RolePolicyAttachment(f"{name}-{each}", role=made.name, policy_arn=arn)
    return made


def node_role(name):
    managed = ("EKSWorkerNodePolicy", "EKS_CNI_Policy", "EC2ContainerRegistryPullOnly")
    return role(name, "ec2", *(f"Amazon{each}" for each in managed))


cluster = aws.eks.Cluster(
    NAME,
    name=NAME,
    version="1.35",
    role_arn=role("control-plane", "eks", "AmazonEKSClusterPolicy").arn,
    vpc_config={"subnet_ids": SUBNETS},
    access_config={"authentication_mode": "API"},
)
template = aws.ec2.LaunchTemplate("base", metadata_options=IMDS)
aws.eks.NodeGroup(
    "base",
    cluster_name=cluster.name,
    node_role_arn=node_role("base").arn,
    subnet_ids=SUBNETS,
    ami_type="AL2023_x86_64_STANDARD",
    launch_template={"id": template.id, "version": template.latest_version.apply(str)},
    scaling_config={"min_size": 2, "desired_size": 2, "max_size": 5},
    opts=pulumi.ResourceOptions(ignore_changes=["scalingConfig.desiredSize"]),
)
agent = aws.eks.Addon("agent", cluster_name=cluster.name, addon_name="eks-pod-identity-agent")
provider = k8s.Provider(
    NAME,
    kubeconfig=pulumi.Output.json_dumps(
        {"clusters": [{"name": NAME, "cluster": {"server": cluster.endpoint}}]}
    ),
)


def pod_identity(account, *statements):
    trusted = role(account, "pods.eks", actions=("sts:AssumeRole", "sts:TagSession"))
    grant = aws.iam.RolePolicy(account, role=trusted.name, policy=policy(*statements))
    return aws.eks.PodIdentityAssociation(
        account,
        cluster_name=cluster.name,
        namespace="kube-system",
        service_account=account,
        role_arn=trusted.arn,
        opts=pulumi.ResourceOptions(depends_on=[agent, grant]),
    )


def install(chart, version, values, after=()):
    k8s.helm.v3.Release(
        chart.rpartition("/")[2],
        name=chart.rpartition("/")[2],
        chart=chart,
        version=version,
        namespace="kube-system",
        values=values,
        opts=pulumi.ResourceOptions(provider=provider, depends_on=list(after)),
    )


def own_nodes(name):
    """The instance profile and user data of nodes that join without a managed group."""
    joining = node_role(name)
    aws.eks.AccessEntry(name, cluster_name=NAME, principal_arn=joining.arn, type="EC2_LINUX")
    details = {
        "name": NAME,
        "apiServerEndpoint": cluster.endpoint,
        "certificateAuthority": cluster.certificate_authority.data,
        "cidr": "172.20.0.0/16",
    }
    config = {
        "apiVersion": "node.eks.aws/v1alpha1",
        "kind": "NodeConfig",
        "spec": {"cluster": details},
    }
    user_data = pulumi.Output.json_dumps(config).apply(
        lambda text: base64.b64encode(text.encode()).decode()
    )
    return aws.iam.InstanceProfile(name, role=joining.name), user_data


def drain_hook(group_name):
    aws.autoscaling.LifecycleHook(
        "drain",
        autoscaling_group_name=group_name,
        lifecycle_transition="autoscaling:EC2_INSTANCE_TERMINATING",
        default_result="CONTINUE",
        heartbeat_timeout=300,
    )
