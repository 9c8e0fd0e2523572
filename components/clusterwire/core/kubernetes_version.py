"""Kubernetes minors: which are supported, and which steps between them are safe."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from clusterwire.core.fields import as_text
from clusterwire.versions import AUTOSCALER_IMAGE_TAGS

_SUPPORTED = ", ".join(f'"{minor}"' for minor in AUTOSCALER_IMAGE_TAGS)


def supported_minor(value: object) -> str:
    if isinstance(value, float) and re.fullmatch(r"1\.\d", str(value)):
        raise ValueError(
            f"arrived as the number {value}, as an unquoted {value}0 does. "
            f"Quote it, and use one of {_SUPPORTED}."
        )
    text = str(value) if isinstance(value, float) else as_text(value)
    minor = text.strip().lower().removeprefix("v")
    if minor not in AUTOSCALER_IMAGE_TAGS:
        raise ValueError(f"{text!r} is not a supported version. Use one of {_SUPPORTED}.")
    return minor


KubernetesMinor = Annotated[str, BeforeValidator(supported_minor)]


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
