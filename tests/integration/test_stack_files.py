"""Stack files as people write them, read by the real engine."""

import pytest

from tests.integration.stacks import secret_value
from tests.integration.standins.kubernetes import RELEASE, SECRET


def test_crlf_a_bom_and_values_set_by_path_change_nothing(deployed):
    workspace = deployed("eks-irsa")
    same_again = ["version=v1.36", "pools[0].minSize=2", "pools[1].capacityType=Spot"]
    flags = [word for pair in same_again for word in ("--plaintext", f"eks.{pair}")]
    workspace.pulumi("config", "set-all", "--path", *flags)
    workspace.stack_file.write_text(workspace.stack_file.read_text(), "utf-8-sig", newline="\r\n")

    assert workspace.up().operations == []


@pytest.mark.parametrize(
    ("clean", "careless", "fault"),
    [
        ("identity: irsa", "tags: {cost-centre: 0123}", "tags.cost-centre: is read as 83"),
        ("maxSize: 20", "maxSize: 020", "maxSize: is read as 16"),
        ('version: "1.36"', "version: 1.30", "1.3"),
    ],
)
def test_a_value_that_yaml_alters_is_refused(undeployed, clean, careless, fault):
    workspace = undeployed("eks-irsa")
    workspace.stack_file.write_text(workspace.stack_file.read_text().replace(clean, careless))

    run = workspace.up(check=False)

    assert fault in run.output
    assert "quote" in run.output.lower()
    assert "Traceback" not in run.output
    assert run.operations == []


@pytest.mark.parametrize(
    ("stack", "type_", "secret", "beside_it"),
    [
        ("eks-irsa", RELEASE, "eks.autoscaler.values.extraEnv.PROXY_PASSWORD", []),
        (
            "hetzner",
            SECRET,
            "hetzner.snapshots.s3.secretKey",
            [f"hetzner.snapshots.s3.{key}=backups" for key in ("endpoint", "bucket", "accessKey")],
        ),
    ],
    ids=["chart-value", "s3-key"],
)
def test_a_secret_inside_a_section_arrives_and_stays_out_of_plain_state(
    deployed, stack, type_, secret, beside_it
):
    workspace, value = deployed(stack), secret_value(secret)
    flags = [word for pair in beside_it for word in ("--plaintext", pair)]
    workspace.pulumi("config", "set-all", "--path", "--secret", f"{secret}={value}", *flags)

    run = workspace.pulumi("up", "--yes", "--diff")

    assert value in str([live.inputs for live in workspace.cloud.all(type_)])
    assert value not in run.stdout + run.stderr + workspace.export()
    assert run.did("delete") == []
