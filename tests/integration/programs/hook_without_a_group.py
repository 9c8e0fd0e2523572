import pulumi
import pulumi_spotinst as spotinst
from plain_eks import IMDS, NAME, REGION, SUBNETS, cluster, drain_hook, install, own_nodes

POOL = "shop-ocean"

profile, user_data = own_nodes("ocean")
ocean = spotinst.aws.Ocean(
    POOL,
    name=POOL,
    controller_id=NAME,
    region=REGION,
    image_id="ami-0a1b2c3d",
    security_groups=[cluster.vpc_config.cluster_security_group_id],
    subnet_ids=SUBNETS,
    max_size=10,
    iam_instance_profile=profile.arn,
    instance_metadata_options=IMDS,
    user_data=user_data,
    tags=[{"key": f"kubernetes.io/cluster/{NAME}", "value": "owned"}],
)
token = pulumi.Output.secret("not-a-token")
values = {"spotinst": {"clusterIdentifier": NAME, "account": "act-12345678", "token": token}}
install("ocean-kubernetes-controller", "0.1.74", values)

if not pulumi.Config().require_bool("mended"):
    drain_hook(ocean.name)
