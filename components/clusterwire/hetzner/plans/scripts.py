"""Whole scripts from the parts in `scripts/`. Every value goes in quoted, so it stays text."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from clusterwire.core.names import digest
from clusterwire.core.scheduling import POOL_LABEL, NodePool

CONFIG_PATH = "/etc/rancher/k3s/config.yaml"
AGENT_UPDATER = "clusterwire-agent-updater"


@cache
def source(name: str) -> str:
    return files("clusterwire.hetzner.scripts").joinpath(name).read_text(encoding="utf-8")


@cache
def shell(name: str) -> str:
    """Without comments: they would use up user data, and editing one would rerun every script."""
    return re.sub(r"(?m)^ *#.*\n", "", source(f"{name}.sh"))


def _quoted(text: str) -> str:
    """Always, where shlex leaves bare what shellcheck then takes for arithmetic."""
    return "'" + text.replace("'", "'\\''") + "'"


def _script(parts: Sequence[str], functions: str = "", **variables: str) -> str:
    assignments = "".join(f"{name}={_quoted(value)}\n" for name, value in variables.items())
    body = "\n".join(shell(part) for part in ("common", *parts))
    # Bash reads the script from standard input, which no command in it may consume.
    return f'#!/bin/bash\n{assignments}{body}\n{functions}main "$@" </dev/null\n'


def boot_agent(version: str, network_id: str, ssh_keys: Sequence[str]) -> str:
    return _script(
        ["identity", "k3s", "boot_agent"],
        K3S_VERSION=version,
        NETWORK_ID=network_id,
        SSH_KEYS="\n".join(ssh_keys),
    )


def update_agent(version: str, ssh_keys: Sequence[str]) -> str:
    return _script(["k3s", "update_agent"], K3S_VERSION=version, SSH_KEYS="\n".join(ssh_keys))


def set_up_server(
    version: str,
    network_id: str,
    ssh_keys: Sequence[str],
    config: str,
    peers: Sequence[str],
    is_first: bool,
) -> str:
    end = f"END_{digest(config)[:16]}"  # No text can contain its own hash.
    return _script(
        ["identity", "k3s", "set_up_server"],
        f"write_config() {{\n  put {CONFIG_PATH} <<'{end}'\n{config}{end}\n}}\n",
        K3S_VERSION=version,
        NETWORK_ID=network_id,
        SSH_KEYS="\n".join(ssh_keys),
        PEERS=" ".join(peers),
        IS_FIRST=str(is_first).lower(),
    )


def membership(selector: str, server_id: str = "", server_type: str = "") -> str:
    """Takes the argument `join`, `vacate` or `leave`."""
    return _script(
        ["membership"],
        SELECTOR=selector,
        SERVER_ID=server_id,
        SERVER_TYPE=server_type,
        MARKER=AGENT_UPDATER,
    )


def label_pool(pool: NodePool) -> str:
    return _script(
        ["label_pool"],
        SELECTOR=f"{POOL_LABEL}={pool.name}",
        RECORD=f"clusterwire-pool-{pool.name}",
        LABELS=" ".join(f"{key}={value}" for key, value in pool.labels.items()),
        TAINTS=" ".join(map(str, pool.taints)),
    )
