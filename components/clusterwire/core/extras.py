"""Provider SDKs are extras. A missing one gives the install line."""

from importlib.util import find_spec

import pulumi


class MissingExtraError(pulumi.RunError, ImportError):
    pass


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtraError(
            f"This part of clusterwire needs {', '.join(missing)}. "
            f"Install the extra: pip install 'clusterwire[{extra}]'"
        )
