"""What an explicit provider was configured with."""

from collections.abc import Mapping
from typing import Any

import pulumi


def provider_settings(provider: pulumi.ProviderResource) -> pulumi.Output[Mapping[str, Any]]:
    """By their camelCase names, as the engine holds them.

    The provider's own attributes lack structured settings, and in a preview they cannot tell a
    setting that is absent from one that is unknown.
    """
    found = pulumi.runtime.invoke_output("pulumi:pulumi:getResource", {"urn": provider.urn})
    return found.apply(lambda resource: resource["state"])
