"""Every case, from every topic."""

from tests.policy.rules import (
    eks_cases,
    hetzner_cases,
    interruption_cases,
    node_cases,
    workload_cases,
)

CASES = [
    *eks_cases.cases,
    *node_cases.cases,
    *interruption_cases.cases,
    *hetzner_cases.cases,
    *workload_cases.cases,
]
