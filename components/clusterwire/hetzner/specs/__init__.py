"""What a user may ask for on Hetzner, and what is refused."""
