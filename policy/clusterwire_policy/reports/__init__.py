"""Findings and plans as text, JSON, SARIF, a diagram and the rule catalogue."""
