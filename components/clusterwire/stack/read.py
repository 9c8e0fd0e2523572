"""Read and validate a stack's sections. Only the SDKs of the sections present are imported."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pulumi
from pulumi.runtime import config as engine_config

from clusterwire.core.faults import Fault, SpecError, refuse
from clusterwire.core.spec import Spec
from clusterwire.core.spelling import squash, unknown_key

if TYPE_CHECKING:
    from clusterwire.aws import EksSpec
    from clusterwire.hetzner import K3sSpec

SECTIONS = {
    "eks": ("clusterwire.aws", "EksSpec"),
    "hetzner": ("clusterwire.hetzner", "K3sSpec"),
}
_FREE_FORM = {"values", "userdata", "k3sconfig"}


@dataclass(frozen=True)
class StackSpec:
    eks: "EksSpec | None" = None
    hetzner: "K3sSpec | None" = None


def spec_of(section: str) -> type[Spec]:
    module, name = SECTIONS[section]
    spec: type[Spec] = getattr(import_module(module), name)
    return spec


def read_stack(config: pulumi.Config) -> StackSpec:
    """Raises one `SpecError` with the faults of all sections."""
    faults: list[Fault] = []
    given: list[str] = []
    specs: dict[str, Any] = {}
    for key in _keys(config):
        section = squash(key)
        if section not in SECTIONS:
            faults.append(Fault(config.full_key(key), unknown_key(key, list(SECTIONS))))
        elif section in given:
            faults.append(Fault(config.full_key(key), f"repeats {section}. Keep one of them."))
        else:
            given.append(section)
            try:
                specs[section] = _read_section(spec_of(section), config.full_key(key))
            except SpecError as error:
                faults += (fault.under(key) for fault in error.faults)
    clusters = [section for section in given if section in ("eks", "hetzner")]
    if len(clusters) > 1:
        advice = "is a second cluster beside eks. Give it a stack of its own."
        faults.append(Fault(config.full_key("hetzner"), advice))
    elif not clusters and not faults:
        advice = "is missing. Add this section or hetzner, as in the example stacks."
        faults.append(Fault(config.full_key("eks"), advice))
    refuse(faults)
    return StackSpec(**specs)


def _keys(config: pulumi.Config) -> list[str]:
    """`Config` cannot list its keys, and a misspelt section must not pass in silence."""
    everything = {*engine_config.CONFIG.get(), *engine_config.get_config_env()}
    prefix = config.full_key("")
    return sorted(key.removeprefix(prefix) for key in everything if key.startswith(prefix))


def _read_section(spec: type[Spec], key: str) -> Spec:
    try:
        data = json.loads(engine_config.get_config(key) or "{}")
    except ValueError:
        data = None
    if not isinstance(data, dict):
        raise SpecError([Fault("", "is not a section. Give its keys on indented lines below it.")])
    plain = spec.model_validate(data)
    return spec.model_validate(_conceal(data)) if engine_config.is_config_secret(key) else plain


def _conceal(node: object, free_form: bool = False) -> object:
    """The engine says only that a section holds a secret, not where.

    So all that may be one stays out of plain state: chart values, k3s options and user
    data. Tokens and
    passwords are secret by their type.
    """
    if isinstance(node, Mapping):
        return {k: _conceal(v, free_form or squash(k) in _FREE_FORM) for k, v in node.items()}
    if isinstance(node, list):
        return [_conceal(item, free_form) for item in node]
    return pulumi.Output.secret(node) if free_form and isinstance(node, str) and node else node
