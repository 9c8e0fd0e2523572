"""Pulumi components for autoscaling Kubernetes clusters.

The components are in `clusterwire.aws`, `clusterwire.hetzner` and `clusterwire.nifi`.
"""

from clusterwire.core.faults import SpecError
from clusterwire.core.scheduling import Taint

__all__ = ["SpecError", "Taint"]
