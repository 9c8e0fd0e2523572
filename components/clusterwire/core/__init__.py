"""What the AWS, Hetzner and NiFi components share."""
