"""The offline source must hand a program the same configuration as the real engine."""

import json

import pytest

from clusterwire_policy import testing
from tests.integration.engine import PROJECT, Workspace

PROGRAM = """\
import json
import pulumi

keys = pulumi.Config().require("keys").split()
pulumi.export("seen", json.dumps({key: pulumi.Config().get(key) for key in keys}))
"""
# What YAML 1.1, YAML 1.2 and Go's parser disagree on, and some that they should not.
_SCALARS = """
    no No on off yes y n true True FALSE 12:30 190:20:30 1e3 1E3 1.0e+3 1.30 1.36 2.0 .5 -0 +1
    007 012345678901 0123456789 08 0o17 0x1F 0b11 1_000 9007199254740993 123456789012345678901234
    2026-01-02 2026-01-02T03:04:05Z ~ null "1.30" "007" 'no' "" 10.0.0.0/16 v1.36 = ünï
"""
SCALARS = _SCALARS.split()


def workspace_with(folder, keys, stack_lines="", project_lines=""):
    stack_file = f"config:\n  shop:keys: {' '.join(keys)}\n{stack_lines}"
    return Workspace.create(
        folder, program=PROGRAM, project=PROJECT + project_lines, stack_file=stack_file
    )


def seen_by_both(workspace):
    offline = testing.plan(workspace.project, "dev").outputs["seen"]
    workspace.up()
    real = json.loads(workspace.pulumi("stack", "output", "--json", "--show-secrets").stdout)[
        "seen"
    ]
    return [
        {key: _comparable(text) for key, text in json.loads(seen).items()}
        for seen in (offline, real)
    ]


def _comparable(text):
    """Structured values may differ in spacing and key order, but 1 is not 1.0, "1" or true."""
    structured = text is not None and text.startswith(("{", "["))
    return json.dumps(json.loads(text), sort_keys=True) if structured else text


@pytest.mark.parametrize("shape", ["{}", "{{inner: [{}]}}"], ids=["top-level", "nested"])
def test_scalars(new_folder, shape):
    values = {f"key{number}": shape.format(text) for number, text in enumerate(SCALARS)}
    lines = "".join(f"  shop:{key}: {value}\n" for key, value in values.items())

    offline, real = seen_by_both(workspace_with(new_folder(), values, lines))

    assert len(real) == len(SCALARS)
    differing = [
        (values[key], offline[key], real[key]) for key in real if offline[key] != real[key]
    ]
    assert not differing, "\n".join(f"{a}: offline {b}, engine {c}" for a, b, c in differing)


def test_project_level_defaults(new_folder):
    project_lines = """\
config:
  short: 12:30
  word: no
  size: {type: integer, default: 3}
  flag: {type: boolean, default: true}
  zones: {type: array, items: {type: string}, default: [a, b]}
  overridden: {type: string, default: from-project}
  section: {value: {kept: 1.30, inner: {kept: on, changed: 1}, list: [1, 2]}}
  shop:qualified: 12
"""
    stack_lines = """\
  shop:overridden: from-stack
  shop:section: {added: 007, inner: {changed: 2}, list: [3]}
  unqualified: plain
"""
    keys = "short word size flag zones overridden section qualified unqualified absent"

    offline, real = seen_by_both(
        workspace_with(new_folder(), keys.split(), stack_lines, project_lines)
    )

    assert (real["size"], real["overridden"]) == ("3", "from-stack")
    assert offline == real


def test_values_set_by_path(new_folder):
    workspace = workspace_with(new_folder(), ["section", "plain"])
    texts = ["1.30", "007", "12", "true", "no", "1e3", "12:30", "a: b", "two\nlines"]
    pairs = [f"section.pools[{number}].value={text}" for number, text in enumerate(texts)]
    pairs += ['section["dotted.key"]=x', "plain=1.30"]
    flags = [word for pair in pairs for word in ("--plaintext", pair)]
    workspace.pulumi("config", "set-all", "--path", *flags)

    offline, real = seen_by_both(workspace)

    assert len(json.loads(real["section"])["pools"]) == len(texts)
    assert offline == real
