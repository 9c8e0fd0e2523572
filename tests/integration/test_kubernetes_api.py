"""Every Kubernetes object that the engine sends, before a real API server."""

import pytest
import yaml

from tests.integration import parts, stacks
from tests.integration.real import helm
from tests.integration.standins.kubernetes import RELEASE
from tests.integration.standins.values import with_value


@pytest.fixture(scope="session")
def api(kube_api):
    for file in parts.crd_files():
        kube_api.define(yaml.load(file.read_text(), yaml.CSafeLoader))
    return kube_api


def manifests(workspace, kind=None):
    return [
        {key: value for key, value in live.inputs.items() if key != "__defaults"}
        for live in workspace.cloud.resources.values()
        if live.type.startswith("kubernetes:") and live.type != RELEASE
        if kind in (None, live.inputs["kind"])
    ]


def refusals(api, objects):
    """Objects are only tried, so that no stack meets another's. What they need is really made."""
    for found in objects:
        if namespace := found["metadata"].get("namespace"):
            manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
            assert api.apply(manifest, manager="test") is None
        if found["kind"] == "CustomResourceDefinition":
            api.define(found)
    return [refusal for found in objects if (refusal := api.apply(found, dry_run=True))]


@pytest.mark.parametrize(
    ("stack", "edit"), [*((stack, None) for stack in stacks.ALL), ("hetzner", stacks.with_nifi)]
)
def test_every_object_passes_strict_field_validation(api, deployed, stack, edit):
    objects = manifests(deployed(stack, edit))

    assert objects
    assert refusals(api, objects) == []


@pytest.mark.parametrize("stack", stacks.ALL)
def test_every_rendered_workload_passes_strict_field_validation(api, deployed, stack):
    # Charts copy values such as tolerations into their pods unread.
    workloads = [
        with_value(found, "metadata.namespace", release.inputs["namespace"])
        for release in deployed(stack).cloud.all(RELEASE)
        for found in helm.render(release.inputs)
        if found["kind"] in helm.WORKLOADS
    ]

    assert workloads
    assert refusals(api, workloads) == []


@pytest.mark.parametrize("stack", stacks.having(stacks.NIFI))
def test_each_hpa_target_answers_on_its_scale_subresource(api, deployed, stack):
    workspace = deployed(stack)
    groups = manifests(workspace, "NifiNodeGroupAutoscaler")
    hpas = manifests(workspace, "HorizontalPodAutoscaler")
    assert refusals(api, groups) == []
    assert [api.apply(group) for group in groups] == [None] * len(hpas) != []

    for hpa in hpas:
        target = hpa["spec"]["scaleTargetRef"]
        metadata = {"name": target["name"], "namespace": hpa["metadata"]["namespace"]}
        scale = api.get(api.path_of(target["apiVersion"], target["kind"], metadata) + "/scale")

        assert scale.ok, scale.text
        assert scale.json()["spec"]["replicas"] == hpa["spec"]["minReplicas"] >= 1


def test_a_misspelt_field_in_a_nifi_cluster_is_rejected(api, deployed):
    [cluster] = manifests(deployed("eks-nifi"), "NifiCluster")
    cluster["spec"]["nodeConfigGroup"] = cluster["spec"].pop("nodeConfigGroups")

    [refusal] = refusals(api, [cluster])

    assert ".spec.nodeConfigGroup: field not declared in schema" in refusal
