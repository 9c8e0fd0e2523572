"""Pulumi components for autoscaling Kubernetes clusters."""
