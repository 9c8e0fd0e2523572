"""What a user may ask for on AWS, and what is refused."""
