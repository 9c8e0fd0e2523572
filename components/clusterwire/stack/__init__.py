"""From a stack file to a deployed cluster: what `__main__.py` is made of."""

from clusterwire.stack.deploy import deploy
from clusterwire.stack.read import read_stack

__all__ = ["deploy", "read_stack"]
