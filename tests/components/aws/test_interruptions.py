import base64
import email
import json
import random
import tomllib

import pulumi_aws as aws
import pytest
import yaml

from clusterwire.aws import EksCluster, EksSpec, TerminationHandler, TerminationHandlerSpec
from clusterwire_policy.testing import check, run
from tests.components.aws import eks
from tests.components.aws.eks import build, pool, section
from tests.components.support import changed, document, faults_of, planned, release

HANDLER = "aws-node-termination-handler"
TEMPLATE_TAG = "k8s.io/cluster-autoscaler/node-template"
QUEUE = "aws:sqs/queue:Queue"


def own(name, **keys):
    return pool(name, kind="self-managed", **keys)


def ruled_groups(graph):
    details = (document(rule, "eventPattern").get("detail", {}) for rule in graph.of_type(eks.RULE))
    return sorted(name for detail in details for name in detail.get("AutoScalingGroupName", ()))


def hooked_groups(graph):
    return sorted(hook.inputs["autoscalingGroupName"] for hook in graph.of_type(eks.HOOK))


def group_names(graph):
    return sorted(group.inputs["name"] for group in graph.of_type(eks.GROUP))


def kubelet_settings(encoded):
    """The cluster, labels and taints that a node with this user data registers with."""
    text = base64.b64decode(encoded).decode()
    if not text.startswith("MIME"):
        settings = tomllib.loads(text)["settings"]["kubernetes"]
        taints = {f"{key}={v}" for key, vs in settings.get("node-taints", {}).items() for v in vs}
        return settings["cluster-name"], settings["node-labels"], taints
    spec = yaml.safe_load(email.message_from_string(text).get_payload()[0].get_payload())["spec"]
    flags = dict(flag.split("=", 1) for flag in spec["kubelet"]["flags"])
    labels = dict(pair.split("=") for pair in flags["--node-labels"].split(","))
    taints = set(filter(None, flags.get("--register-with-taints", "").split(",")))
    return spec["cluster"]["name"], labels, taints


def test_a_self_managed_node_has_what_it_needs_to_join():
    graph = planned("eks-spot")
    template, role = (graph.one(kind, "eks-spot.general") for kind in (eks.TEMPLATE, eks.ROLE))
    entry = graph.one(eks.ACCESS_ENTRY, "eks-spot.general")
    assert (entry.inputs["type"], entry.inputs["principalArn"]) == (
        "EC2_LINUX",
        role.outputs["arn"],
    )
    cluster = graph.one(eks.CLUSTER).outputs
    assert template.inputs["vpcSecurityGroupIds"] == [
        cluster["vpcConfig"]["clusterSecurityGroupId"]
    ]
    user_data = base64.b64decode(template.inputs["userData"]).decode()
    assert cluster["endpoint"] in user_data
    assert "cidr: 172.20.0.0/16" in user_data
    group = graph.one(eks.GROUP, "eks-spot.general")
    assert graph.depends_on(group, entry)
    assert group.inputs["capacityRebalance"]
    assert "desiredCapacity" not in group.inputs
    shares = group.inputs["mixedInstancesPolicy"]["instancesDistribution"]
    assert (shares["onDemandBaseCapacity"], shares["onDemandPercentageAboveBaseCapacity"]) == (1, 0)


def test_the_image_is_held_until_the_version_changes():
    old, new = (build(own("a"), version=v) for v in ("1.35", "1.36"))
    held = new.one("aws:ssm/parameter:Parameter")
    assert held.ignore_changes == ("insecureValue",)
    assert held.urn in new.one(eks.TEMPLATE, "prod.a").property_dependencies["imageId"]
    assert old.get(held.urn) is None


def test_only_our_rules_may_write_to_the_queue_that_the_handler_reads():
    graph = planned("eks-spot")
    queue, values = (
        graph.one(QUEUE, "eks-spot.interruptions"),
        release(graph, HANDLER).inputs["values"],
    )
    assert values["queueURL"] == queue.outputs["url"]
    [statement] = document(graph.one(eks.QUEUE_POLICY), "policy")["Statement"]
    admitted = statement["Condition"]["ArnEquals"]["aws:SourceArn"]
    assert admitted == [rule.outputs["arn"] for rule in graph.of_type(eks.RULE)]
    assert all(each.inputs["sqsManagedSseEnabled"] for each in graph.of_type(QUEUE))
    redrive = document(queue, "redrivePolicy")
    assert (
        redrive["deadLetterTargetArn"] == graph.one(QUEUE, "eks-spot.dead-letters").outputs["arn"]
    )
    assert redrive["maxReceiveCount"] * 20 > graph.of_type(eks.HOOK)[0].inputs["heartbeatTimeout"]
    tag = {"key": values["managedTag"], "value": "true", "propagateAtLaunch": True}
    assert "eks-spot" in tag["key"]
    assert all(tag in group.inputs["tags"] for group in graph.of_type(eks.GROUP))


def test_adding_a_pool_extends_the_rule_and_touches_nothing_else():
    before, after = build(own("a")), build(own("a"), own("b"))
    assert [resource.type for resource in changed(before, after)] == [eks.RULE]
    assert ruled_groups(after) == hooked_groups(after) == group_names(after)


def running(size, *pools):
    """Look-ups that answer with the groups that these pools built, of `size` nodes each."""
    groups = build(*pools).of_type(eks.GROUP)

    def by_tag(args):
        [tag] = args["filters"]
        key, [value] = tag["name"].removeprefix("tag:"), tag["values"]
        return {"names": [g.inputs["name"] for g in groups if eks.group_tags(g).get(key) == value]}

    return {
        **eks.cluster_exists(),
        "aws:autoscaling/getAmiIds:getAmiIds": by_tag,
        "aws:autoscaling/getGroup:getGroup": lambda _: {"desiredCapacity": size},
    }


@pytest.mark.parametrize("after", [[], [own("a", perZone=True)], [pool("a")], [own("b")]])
def test_a_group_is_deleted_only_once_it_is_empty(after):
    assert "4 node(s)" in faults_of(build, *after, calls=running(4, own("a")))["pools"]
    [old] = group_names(build(own("a")))
    assert old not in group_names(build(*after, calls=running(0, own("a"))))


def test_a_busy_group_may_be_edited_in_place():
    edited = own("a", minSize=0, maxSize=0, zones="eu-west-1a")
    assert build(edited, calls=running(4, own("a"))).one(eks.GROUP).inputs["maxSize"] == 0


def test_account_wide_events_are_an_opt_in():
    assert len(build(own("a")).of_type(eks.RULE)) == 1
    graph = build(own("a"), terminationHandler={"accountWideEvents": True})
    assert len(graph.of_type(eks.RULE)) == 5
    assert {finding.level for finding in check(graph)} == {"warning"}


def test_groups_of_another_stack_get_hook_rule_and_tag():
    graph = build(terminationHandler={"existingGroups": "legacy"})
    assert ruled_groups(graph) == hooked_groups(graph) == ["legacy"]
    tag = graph.one("aws:autoscaling/tag:Tag").inputs["tag"]
    assert tag["key"] == release(graph, HANDLER).inputs["values"]["managedTag"]
    assert tag["propagateAtLaunch"]


def handle(choose_pools, **keys):
    def program():
        cluster = EksCluster("prod", EksSpec.model_validate(section(**keys)))
        pools = choose_pools(cluster)
        TerminationHandler("extra", TerminationHandlerSpec(), cluster=cluster.ref, pools=pools)

    return run(program, config=eks.CONFIG)


def test_a_group_of_the_same_program_is_passed_as_an_object():
    graph = handle(lambda _: [aws.autoscaling.Group("mine", min_size=0, max_size=1)])
    assert ruled_groups(graph) == hooked_groups(graph) == [graph.one(eks.GROUP).outputs["name"]]


def test_ocean_pools_cannot_be_hooked():
    pools = [pool(maxSize=1), pool("spot", kind="ocean")]
    faults = faults_of(handle, lambda cluster: [cluster.ocean], pools=pools)
    assert "no Auto Scaling group" in faults["pools[0]"]


def test_ocean_has_a_matching_controller_and_nothing_of_the_other_scaler():
    graph = planned("eks-ocean")
    controller = release(graph, "ocean-kubernetes-controller")
    identifier = controller.inputs["values"]["spotinst"]["clusterIdentifier"]
    assert identifier == graph.one("spotinst:aws/ocean:Ocean").inputs["controllerId"]
    assert controller.is_secret("values", "spotinst", "token")
    assert graph.one("pulumi:providers:spotinst").is_secret("token")
    assert graph.of_type("kubernetes:helm.sh/v3:Release", eks.HOOK, eks.RULE) == [controller]
    for spec in graph.of_type(eks.LAUNCH_SPEC):
        assert not any("autoscaler" in key or "termination" in key for key in eks.group_tags(spec))
        assert graph.depends_on(spec, graph.one(eks.ACCESS_ENTRY, spec.name))
        assert graph.depends_on(controller, spec)
        assert spec.inputs["instanceMetadataOptions"]["httpPutResponseHopLimit"] == 1


def test_a_spot_token_given_as_plain_text_becomes_a_secret():
    graph = build(pool("spot", kind="ocean", taints="a"), ocean={"token": "in-the-section"})
    provider = graph.one("pulumi:providers:spotinst")
    assert (provider.inputs["token"], provider.is_secret("token")) == ("in-the-section", True)


def test_a_hundred_pools_of_the_longest_names_stay_within_every_limit():
    pools = [own("p" * 60 + f"{n:03}", perZone=n % 2 == 0) for n in range(100)]
    graph = build(*pools, name="c" * 100, identity="irsa")
    assert len(set(group_names(graph))) == 200
    assert ruled_groups(graph) == hooked_groups(graph) == group_names(graph)
    limits = [
        (eks.RULE, "eventPattern", 2048),
        (eks.QUEUE_POLICY, "policy", 8192),
        (eks.ROLE_POLICY, "policy", 10240),
        (eks.ROLE, "assumeRolePolicy", 2048),
        (eks.ROLE, "namePrefix", 38),
        (eks.GROUP, "name", 64),
        (eks.RULE, "name", 64),
        (QUEUE, "name", 80),
    ]
    for kind, key, limit in limits:
        assert max(len(resource.inputs[key]) for resource in graph.of_type(kind)) <= limit, key
    assert all(len(key) <= 128 for g in graph.of_type(eks.GROUP) for key in eks.group_tags(g))


def random_pool(rng, name):
    kind = rng.choice(["managed", "self-managed", "self-managed", "ocean"])
    words = ["no", "1e3", "012", "a.b", "x" * 63, ""]
    taints = {f"t{n}": rng.choice(words) for n in range(rng.randint(0, 2))}
    if kind == "ocean":
        taints["ocean"] = "true"
    return pool(
        name,
        kind=kind,
        os=rng.choice(["al2023", "bottlerocket"]),
        instanceTypes=rng.choice([["m7i.large", "m6i.large"], ["c7g.large"]]),
        minSize=rng.randint(0, 2),
        labels={f"example.com/k{n}": rng.choice(words) for n in range(rng.randint(0, 3))},
        taints=[f"{k}={v}:{rng.choice(['NoSchedule', 'NoExecute'])}" for k, v in taints.items()],
        **({} if kind == "ocean" else {"perZone": rng.random() < 0.3}),
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_valid_mix_of_pools_is_wired_whole(seed):
    rng = random.Random(seed)
    name = rng.choice(["prod", "Prod_EU", "managed", "c" * 100])
    pools = [random_pool(rng, "p" * rng.randint(1, 60) + str(n)) for n in range(rng.randint(1, 5))]
    graph = build(*pools, name=name, identity=rng.choice(["irsa", "pod-identity"]))

    assert ruled_groups(graph) == hooked_groups(graph) == group_names(graph)
    assert [finding for finding in check(graph) if finding.level == "error"] == []
    for given in pools:
        labels = {**given["labels"], "clusterwire/pool": given["name"]}
        kind = {"self-managed": eks.TEMPLATE, "ocean": eks.LAUNCH_SPEC}.get(given["kind"])
        if kind is None:
            continue
        launch = graph.one(kind, f"{name}.{given['name']}")
        assert kubelet_settings(launch.inputs["userData"]) == (name, labels, set(given["taints"]))
        for group in (g for g in graph.of_type(eks.GROUP) if g.parent == launch.parent):
            described = {f"{TEMPLATE_TAG}/label/{key}": value for key, value in labels.items()}
            described |= dict(f"{TEMPLATE_TAG}/taint/{t}".split("=") for t in given["taints"])
            assert described.items() <= eks.group_tags(group).items()


def test_extra_toml_is_merged_without_touching_the_wiring():
    motd = 'a "quoted" $(line)\n[settings.kubernetes]'
    extra = f"[settings]\nmotd = {json.dumps(motd)}\n[settings.kubernetes]\nmax-pods = 20"
    graph = build(own("a", os="bottlerocket", userData=extra))
    encoded = graph.one(eks.TEMPLATE, "prod.a").inputs["userData"]
    settings = tomllib.loads(base64.b64decode(encoded).decode())["settings"]
    assert (settings["motd"], settings["kubernetes"]["max-pods"]) == (motd, 20)
    assert settings["kubernetes"]["cluster-dns-ip"] == "172.20.0.10"
    assert kubelet_settings(encoded)[0] == "prod"
