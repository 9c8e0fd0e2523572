"""Ways to a graph: a program under mocks, an export, a JSON preview, CrossGuard."""
