"""Small stack exports, written by hand in the engine's form."""

import json
from pathlib import Path

PREFIX = "urn:pulumi:dev::shop::"
HPA = "kubernetes:autoscaling/v2:HorizontalPodAutoscaler"
DEPLOYMENT = "kubernetes:apps/v1:Deployment"


def state(type_, name, inputs, **extra):
    return {
        "urn": f"{PREFIX}{type_}::{name}",
        "type": type_,
        "custom": True,
        "inputs": inputs,
        **extra,
    }


def web(name="web", kind="Deployment", replicas=None):
    """Sound as it stands. Another `kind` is an error, and `replicas` a warning."""
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": name},
        "metrics": [{"type": "External"}],
    }
    return [
        state(DEPLOYMENT, name, {"metadata": {"name": name}, "spec": {"replicas": replicas}}),
        state(
            HPA,
            name,
            {"metadata": {"name": name}, "spec": spec},
            sourcePosition="project:///app/web.ts#12,3",
        ),
    ]


def export(states, engine="v3.125.0"):
    return {"version": 3, "deployment": {"manifest": {"version": engine}, "resources": states}}


def saved(content, name="stack.json"):
    Path(name).write_text(json.dumps(content))
    return name
