"""What the component tests share."""

import json
from functools import cache
from pathlib import Path

import pulumi
import pytest
import yaml

from clusterwire import SpecError
from clusterwire.stack import deploy, read_stack
from clusterwire_policy.testing import run

ROOT = Path(__file__).parents[2]
STACKS = sorted(path.stem.removeprefix("Pulumi.") for path in ROOT.glob("stacks/Pulumi.*.yaml"))
RELEASE = "kubernetes:helm.sh/v3:Release"


def stack_config(stack):
    return yaml.safe_load((ROOT / f"stacks/Pulumi.{stack}.yaml").read_text())["config"]


def run_stack(config, stack="test", calls=None):
    """What `__main__.py` does, under the mocks."""

    def program():
        for name, value in deploy(stack, read_stack(pulumi.Config())).items():
            pulumi.export(name, value)

    graph = run(program, config=config, calls=calls or {}, project="clusterwire", stack=stack)
    assert not [warning for warning in graph.warnings if "unknown" in warning]
    return graph


@cache
def planned(stack):
    return run_stack(stack_config(stack), stack)


def faults_of(build, *args, **kwargs):
    """The messages, by key, of the faults that a call is refused with."""
    with pytest.raises(SpecError) as refusal:
        build(*args, **kwargs)
    return {fault.key: fault.message for fault in refusal.value.faults}


def release(graph, name):
    [found] = [each for each in graph.of_type(RELEASE) if each.inputs["name"] == name]
    return found


def document(resource, key):
    return json.loads(resource.inputs[key])


def inputs_by_urn(graph):
    return {resource.urn: resource.inputs for resource in graph.resources}


def changed(before, after):
    """The resources of `after` that `before` had too, with other inputs."""
    old = inputs_by_urn(before)
    return [r for r in after.resources if r.urn in old and old[r.urn] != r.inputs]
