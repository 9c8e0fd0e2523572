"""Finds miswired autoscaling clusters in a Pulumi program."""
