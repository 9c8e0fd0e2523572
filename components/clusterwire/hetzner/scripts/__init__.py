"""What runs on the nodes, and on the deployer's machine at destroy."""
