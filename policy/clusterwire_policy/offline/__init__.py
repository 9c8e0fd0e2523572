"""Runs a program under mocks.

This package and what it imports also run under other projects' interpreters, so they need only
Python 3.9 and Pulumi 3.100.
"""
