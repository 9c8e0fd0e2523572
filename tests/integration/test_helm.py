"""Every Helm release that the engine sends, rendered from the real chart."""

import pytest

from tests.integration import identities, parts, stacks
from tests.integration.real import helm
from tests.integration.standins.kubernetes import RELEASE

CALLS_AWS = ("cluster-autoscaler", "aws-node-termination-handler")


@pytest.fixture(autouse=True)
def _needs_charts():
    parts.charts_folder()


def releases(workspace):
    found = [live.inputs for live in workspace.cloud.all(RELEASE)]
    assert found
    return found


@pytest.mark.parametrize("stack", stacks.ALL)
def test_each_release_renders_pods_and_sets_only_keys_that_its_chart_reads(deployed, stack):
    for release in releases(deployed(stack)):
        assert helm.pods(helm.render(release)), f"{release['name']} would run nothing"
        assert (release["name"], helm.unread_keys(release)) == (release["name"], [])


def test_a_key_that_the_chart_does_not_read_is_found():
    values = {"autoDiscovery": {"clusterName": "prod"}, "serviceAccount": {"name": "autoscaler"}}
    release = {"name": "autoscaler", "chart": "cluster-autoscaler", "values": values}

    assert helm.unread_keys(release) == ["serviceAccount.name"]


@pytest.mark.parametrize("chart", CALLS_AWS)
def test_each_controller_runs_as_the_account_that_its_role_trusts(deployed, chart):
    roles = {
        workspace.stack: role_of_pod(workspace.cloud, release)
        for workspace in map(deployed, stacks.having(stacks.EKS))
        for release in releases(workspace)
        if helm.chart_name(release) == chart
    }

    assert roles
    assert [stack for stack, role in roles.items() if role is None] == []


@pytest.mark.parametrize("stack", ["eks-irsa", "eks-pod-identity"])
def test_a_pod_under_another_account_has_no_role(deployed, stack):
    workspace = deployed(stack)
    [release] = [each for each in releases(workspace) if each["chart"] == "cluster-autoscaler"]
    del release["values"]["rbac"]["serviceAccount"]["name"]
    release["values"]["fullnameOverride"] = "derived"

    assert role_of_pod(workspace.cloud, release) is None


def role_of_pod(cloud, release):
    objects = helm.render(release)
    [pod] = helm.pods(objects)
    name = pod["spec"]["serviceAccountName"]
    accounts = [found["metadata"] for found in objects if found["kind"] == "ServiceAccount"]
    [account] = [metadata for metadata in accounts if metadata["name"] == name]
    return identities.role_of(cloud, release["namespace"], name, account.get("annotations") or {})
