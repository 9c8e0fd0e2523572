"""terraform-provider-aws, the code that pulumi-aws wraps, driven offline through OpenTofu."""

import json
import os
import subprocess
from functools import cached_property

from tests.integration import parts

SOURCE = "registry.opentofu.org/hashicorp/aws"
OFFLINE = {
    "region": "eu-west-1",
    "access_key": "unused",
    "secret_key": "unused",
    "max_retries": 1,
    "skip_credentials_validation": True,
    "skip_metadata_api_check": True,
    "skip_requesting_account_id": True,
}


def _squashed(name):
    return name.replace("_", "").lower()


def _member(block, key):
    """Terraform's name for a Pulumi property. Pulumi puts the name of a list in the plural."""
    names = {_squashed(n): n for n in [*block.get("attributes", {}), *block.get("block_types", {})]}
    key_ = key.lower()
    for spelling in (key_, key_.removesuffix("s"), key_.removesuffix("ies") + "y"):
        if spelling in names:
            return names[spelling]
    return key  # for the provider to reject


def _literal(value):
    """A JSON configuration reads every string as a template."""
    if isinstance(value, dict):
        return {_literal(key): _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return value.replace("${", "$${").replace("%{", "%%{") if isinstance(value, str) else value


def _arguments(block, inputs):
    arguments = {}
    for key, value in inputs.items():
        name = _member(block, key)
        if nested := block.get("block_types", {}).get(name):
            items = value if isinstance(value, list) else [value]
            arguments[name] = [_arguments(nested["block"], item) for item in items]
        elif key != "__defaults":
            arguments[name] = value
    return arguments


def _paths(block, inputs):
    for key, value in inputs.items():
        nested = block.get("block_types", {}).get(_member(block, key))
        if nested and isinstance(value, dict):
            yield from (f"{key}.{path}" for path in _paths(nested["block"], value))
        elif not nested and key != "__defaults":
            yield key


class AwsProvider:
    def __init__(self, folder):
        self.folder = folder
        self.tofu = parts.tool("tofu")
        binary = next(parts.TERRAFORM_PLUGINS.rglob("terraform-provider-aws_*"))
        # An override needs no `tofu init`, which would hash a gigabyte at every command.
        (folder / "tofurc").write_text(
            f'provider_installation {{\n dev_overrides {{ "{SOURCE}" = "{binary.parent}" }}\n}}\n'
        )

    @cached_property
    def schemas(self):
        self._configure({})
        listing = json.loads(self._run("providers", "schema", "-json").stdout)
        return listing["provider_schemas"][SOURCE]["resource_schemas"]

    def translate(self, type_, inputs):
        """The Terraform type and arguments of a Pulumi resource."""
        _, path, name = type_.lower().split(":")
        types = {_squashed(known): known for known in self.schemas}
        module = path.partition("/")[0]
        spellings = (f"aws{module}{name}", f"aws{name}", f"aws{module}group{name}")
        known = next(types[spelling] for spelling in spellings if spelling in types)
        return known, _arguments(self.schemas[known]["block"], inputs)

    def complaints(self, resources):
        """The provider's errors and warnings about `resources`, each with the URN's name."""
        blocks = {}
        for number, resource in enumerate(resources):
            type_, arguments = self.translate(resource.type, resource.inputs)
            label = "".join(c if c.isalnum() else "_" for c in resource.name)
            blocks.setdefault(type_, {})[f"r{number}_{label}"] = _literal(arguments)
        self._configure(blocks)
        report = json.loads(self._run("validate", "-json", check=False).stdout)
        return [
            f"{found.get('address', '')}: {found['summary']} {found.get('detail', '')}"
            for found in report["diagnostics"]
            if "development overrides" not in found["summary"]
        ]

    def argument_paths(self, type_, inputs):
        """The dotted path of each argument in `inputs`, but for those in repeated blocks."""
        known, _ = self.translate(type_, inputs)
        return list(_paths(self.schemas[known]["block"], inputs))

    def replaces_on(self, edits):
        """For each `(type, inputs, path)`, whether a new value at `path` forces a replacement."""
        blocks, state, edited = {}, [], []
        for number, (pulumi_type, inputs, path) in enumerate(edits):
            type_, before = self.translate(pulumi_type, inputs)
            schema = self.schemas[type_]
            after = _literal(before)
            edited.append(_edit(schema["block"], after, path.split(".")))
            blocks.setdefault(type_, {})[f"r{number}"] = after
            instance = {"schema_version": schema["version"], "attributes": {"id": "x", **before}}
            state.append(
                {"mode": "managed", "type": type_, "name": f"r{number}", "instances": [instance]}
                | {"provider": f'provider["{SOURCE}"]'}
            )
        self._configure(blocks)
        (self.folder / "terraform.tfstate").write_text(
            json.dumps({"version": 4, "resources": state})
        )
        self._run("plan", "-refresh=false", "-out=plan", "-no-color")
        plan = json.loads(self._run("show", "-json", "plan").stdout)
        changes = {change["name"]: change["change"] for change in plan["resource_changes"]}
        # Other paths turn up too: this state lacks the defaults that a real one would hold.
        return [
            any(path[: len(found)] == found for found in changes[f"r{n}"].get("replace_paths", []))
            for n, path in enumerate(edited)
        ]

    def _configure(self, resources):
        document = {"provider": {"aws": OFFLINE}} | ({"resource": resources} if resources else {})
        (self.folder / "main.tf.json").write_text(json.dumps(document, indent=1))

    def _run(self, *arguments, check=True):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "TF_CLI_CONFIG_FILE": str(self.folder / "tofurc"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
        }
        process = subprocess.run(
            [self.tofu, *arguments],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert not check or process.returncode == 0, process.stdout + process.stderr
        return process


def _edit(block, arguments, keys):
    """Changes one argument, and returns its path as a plan spells it."""
    name = _member(block, keys[0])
    if len(keys) > 1:
        return [name, 0, *_edit(block["block_types"][name]["block"], arguments[name][0], keys[1:])]
    old = arguments[name]
    # Unknown passes every validation. The provider reads an unknown flag as false, though.
    arguments[name] = not old if isinstance(old, bool) else "${jsondecode(timestamp())}"
    return [name]
