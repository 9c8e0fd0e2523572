import os

import pulumi

from clusterwire.core.faults import Fault, SpecError
from clusterwire.core.fields import secret
from clusterwire.core.providers import provider_settings


def api_token(resource: pulumi.Resource) -> pulumi.Output[str]:
    """The token that the hcloud provider uses, for the controllers and the clean-up."""
    provider = resource.get_provider("hcloud:index/server:Server")
    if provider is not None:
        return secret(
            provider_settings(provider).apply(lambda s: s.get("token") or _from_environment())
        )
    config = pulumi.Config("hcloud")
    if config.get_secret("token") is None and os.environ.get("HCLOUD_TOKEN"):
        return secret(_from_environment())
    return config.require_secret("token")


def _from_environment() -> str:
    if token := os.environ.get("HCLOUD_TOKEN"):
        return token
    raise SpecError([Fault("token", "the hcloud provider has none. Pass it, or set HCLOUD_TOKEN.")])
