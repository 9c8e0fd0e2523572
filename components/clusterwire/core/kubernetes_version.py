"""Kubernetes minors: which are supported, and which steps between them are safe."""

import re
from collections.abc import Collection
from typing import Annotated

from pydantic import BeforeValidator

from clusterwire.core.fields import as_text
from clusterwire.versions import AUTOSCALER_IMAGE_TAGS


def supported_minor(value: object, supported: Collection[str]) -> str:
    choices = ", ".join(f'"{minor}"' for minor in supported)
    if isinstance(value, float) and re.fullmatch(r"1\.\d", str(value)):
        raise ValueError(
            f"arrived as the number {value}, as an unquoted {value}0 does. "
            f"Quote it, and use one of {choices}."
        )
    text = str(value) if isinstance(value, float) else as_text(value)
    minor = text.strip().lower().removeprefix("v")
    if minor not in supported:
        raise ValueError(f"{text!r} is not a supported version. Use one of {choices}.")
    return minor


KubernetesMinor = Annotated[
    str, BeforeValidator(lambda value: supported_minor(value, AUTOSCALER_IMAGE_TAGS))
]


def unsafe_step(running: str, wanted: str) -> str | None:
    """Why a cluster cannot go from one minor to the other, if it cannot."""
    now, then = (int(version.split(".")[1]) for version in (running, wanted))
    if then < now:
        return f"the cluster runs {running}, and cannot be downgraded. Set it back to {running}."
    if then > now + 1:
        return (
            f"the cluster runs {running}, and upgrades one minor at a time. "
            f"Set it to 1.{now + 1}, run `pulumi up`, then go on."
        )
    return None
