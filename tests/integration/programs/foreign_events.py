import json

import pulumi
import pulumi_aws as aws
from plain_eks import (
    IMDS,
    NAME,
    REGION,
    SUBNETS,
    cluster,
    drain_hook,
    install,
    own_nodes,
    pod_identity,
    policy,
)

GROUP = "shop-spot"
MANAGED_TAG = "aws-node-termination-handler/shop"

profile, user_data = own_nodes("spot")
template = aws.ec2.LaunchTemplate(
    "spot",
    image_id="ami-0a1b2c3d",
    instance_type="m7i.large",
    iam_instance_profile={"arn": profile.arn},
    metadata_options=IMDS,
    vpc_security_group_ids=[cluster.vpc_config.cluster_security_group_id],
    user_data=user_data,
)
group = aws.autoscaling.Group(
    "spot",
    name=GROUP,
    min_size=1,
    max_size=1,
    vpc_zone_identifiers=SUBNETS,
    launch_template={"id": template.id, "version": template.latest_version.apply(str)},
    tags=[
        {"key": key, "value": "owned", "propagate_at_launch": True}
        for key in (MANAGED_TAG, f"kubernetes.io/cluster/{NAME}")
    ],
)
drain_hook(group.name)

pattern = {
    "source": ["aws.autoscaling"],
    "detail-type": ["EC2 Instance-terminate Lifecycle Action"],
}
if pulumi.Config().require_bool("mended"):
    pattern["detail"] = {"AutoScalingGroupName": [GROUP]}

queue = aws.sqs.Queue("interruptions", sqs_managed_sse_enabled=True)
rule = aws.cloudwatch.EventRule("terminating", event_pattern=json.dumps(pattern))
aws.cloudwatch.EventTarget("terminating", rule=rule.name, arn=queue.arn)
sending = {
    "Principal": {"Service": "events.amazonaws.com"},
    "Action": "sqs:SendMessage",
    "Resource": queue.arn,
    "Condition": {"ArnEquals": {"aws:SourceArn": rule.arn}},
}
aws.sqs.QueuePolicy("interruptions", queue_url=queue.url, policy=policy(sending))

identity = pod_identity(
    "drainer",
    {"Action": ["sqs:ReceiveMessage", "sqs:DeleteMessage"], "Resource": queue.arn},
    {"Action": "autoscaling:CompleteLifecycleAction", "Resource": group.arn},
    {"Action": "ec2:DescribeInstances", "Resource": "*"},
)
values = {
    "enableSqsTerminationDraining": True,
    "queueURL": queue.url,
    "awsRegion": REGION,
    "managedTag": MANAGED_TAG,
    "serviceAccount": {"name": "drainer"},
}
chart = "oci://public.ecr.aws/aws-ec2/helm/aws-node-termination-handler"
install(chart, "0.27.6", values, after=[identity])
