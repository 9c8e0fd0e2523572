"""Two clusters in one account, with their rules and queues in moto's EventBridge and SQS."""

import json

import boto3
import moto
import pytest

from tests.integration import stacks
from tests.integration.standins import aws

TERMINATING = "EC2 Instance-terminate Lifecycle Action"


def prod(config):
    config[stacks.EKS]["name"] = "prod"
    # Joined to its cluster's name, this pool's is that of a pool in prod-eu.
    pools = config[stacks.EKS]["pools"]
    pools.append(pools[-1] | {"name": f"eu-{pools[-1]['name']}"})


def prod_eu(config):
    config[stacks.EKS]["name"] = "prod-eu"


class Account:
    def __init__(self, region):
        self.events = boto3.client("events", region)
        self.sqs = boto3.client("sqs", region)

    def build(self, cloud):
        """Creates a cluster's queues, rules and targets. Returns the queue that the rules feed."""
        urls = {
            queue.outputs["arn"]: self.sqs.create_queue(QueueName=queue.outputs["name"])["QueueUrl"]
            for queue in cloud.all(aws.QUEUE)
        }
        for rule in cloud.all(aws.EVENT_RULE):
            self.events.put_rule(Name=rule.inputs["name"], EventPattern=rule.inputs["eventPattern"])
        targets = [target.inputs for target in cloud.all(aws.EVENT_TARGET)]
        for target in targets:
            self.events.put_targets(
                Rule=target["rule"], Targets=[{"Id": target["targetId"], "Arn": target["arn"]}]
            )
        [fed] = {urls[target["arn"]] for target in targets}
        return fed

    def send(self, source, detail_type, detail):
        entry = {"Source": source, "DetailType": detail_type, "Detail": json.dumps(detail)}
        assert self.events.put_events(Entries=[entry])["FailedEntryCount"] == 0

    def terminate_in(self, group):
        detail = {
            "LifecycleActionToken": "87654321-4321-4321-4321-210987654321",
            "AutoScalingGroupName": group,
            "LifecycleHookName": "drain",
            "EC2InstanceId": "i-0123456789abcdef0",
            "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING",
            "Origin": "AutoScalingGroup",
            "Destination": "EC2",
        }
        self.send("aws.autoscaling", TERMINATING, detail)

    def groups_heard_of(self, queue):
        """Sorted, with None for an event that names no group."""
        groups = []
        while batch := self.sqs.receive_message(QueueUrl=queue).get("Messages"):
            groups.append(json.loads(batch[0]["Body"])["detail"].get("AutoScalingGroupName"))
        return sorted(groups, key=str)


@pytest.fixture
def clouds(deployed):
    return [deployed("eks-spot", edit).cloud for edit in (prod, prod_eu)]


@pytest.fixture
def account(clouds, monkeypatch):
    region = clouds[0].one(aws.CLUSTER).outputs["region"]
    monkeypatch.setenv("MOTO_ACCOUNT_ID", clouds[0].account)
    with moto.mock_aws():
        yield Account(region)


def groups_of(cloud):
    names = sorted(group.inputs["name"] for group in cloud.all(aws.ASG))
    assert len(names) >= 2
    return names


def test_each_queue_hears_of_all_its_own_groups_and_nothing_else(account, clouds):
    queues = [account.build(cloud) for cloud in clouds]
    ours = [group for cloud in clouds for group in groups_of(cloud)]

    for group in [*ours, "prod", "prod-workers", *(f"{group}-copy" for group in ours)]:
        account.terminate_in(group)
    instance = {"instance-id": "i-0fedcba9876543210"}
    spot_notice = instance | {"instance-action": "terminate"}
    account.send("aws.ec2", "EC2 Spot Instance Interruption Warning", spot_notice)
    account.send("aws.ec2", "EC2 Instance Rebalance Recommendation", instance)
    account.send(
        "aws.ec2", "EC2 Instance State-change Notification", instance | {"state": "stopped"}
    )

    assert [account.groups_heard_of(queue) for queue in queues] == [*map(groups_of, clouds)]


def test_a_rule_on_the_clusters_prefix_would_hear_the_other_cluster(account, clouds):
    [rule] = clouds[0].all(aws.EVENT_RULE)
    pattern = json.loads(rule.inputs["eventPattern"])
    pattern["detail"]["AutoScalingGroupName"] = [{"prefix": "prod-"}]
    rule.inputs["eventPattern"] = json.dumps(pattern)
    queue = account.build(clouds[0])

    foreign = groups_of(clouds[1])[0]
    account.terminate_in(foreign)

    assert account.groups_heard_of(queue) == [foreign]


def test_the_two_clusters_share_no_name(clouds):
    first, second = (
        {key for key, live in cloud.resources.items() if live.type in NAMED_ACROSS_ACCOUNT}
        for cloud in clouds
    )

    assert first
    assert first & second == set()


NAMED_ACROSS_ACCOUNT = (aws.ASG, aws.EVENT_RULE, aws.QUEUE, aws.ROLE, aws.LAUNCH_TEMPLATE)
