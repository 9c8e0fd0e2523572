import os

# No test may reach a metadata address, and an Output used as a string is a bug.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["PULUMI_ERROR_OUTPUT_STRING"] = "1"
