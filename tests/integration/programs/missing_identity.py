import pulumi
from plain_eks import NAME, REGION, install, pod_identity

ACTIONS = [
    "autoscaling:Describe*",
    "autoscaling:SetDesiredCapacity",
    "autoscaling:TerminateInstanceInAutoScalingGroup",
    "ec2:Describe*",
    "ec2:GetInstanceTypesFromInstanceRequirements",
    "eks:DescribeNodegroup",
]

identity = []
if pulumi.Config().require_bool("mended"):
    identity.append(pod_identity("scaler", {"Action": ACTIONS, "Resource": "*"}))

values = {
    "autoDiscovery": {"clusterName": NAME},
    "awsRegion": REGION,
    "image": {"tag": "v1.35.2"},
    "rbac": {"serviceAccount": {"name": "scaler"}},
}
install("cluster-autoscaler", "9.59.0", values, after=identity)
