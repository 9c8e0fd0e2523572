"""The smaller providers."""

from tests.integration.standins.kind import Kind
from tests.integration.standins.values import changed_keys

LOCAL_COMMAND = "command:local:Command"
REMOTE_COMMAND = "command:remote:Command"
OCEAN = "spotinst:aws/ocean:Ocean"
LAUNCH_SPEC = "spotinst:aws/oceanLaunchSpec:OceanLaunchSpec"
PASSWORD = "random:index/randomPassword:RandomPassword"
PRIVATE_KEY = "tls:index/privateKey:PrivateKey"

ADMIN_KEY = "a2V5LW9mLXRoZS1jbHVzdGVyLWFkbWlu"
_KUBECONFIG = f"""\
clusters: [{{name: default, cluster: {{server: "https://127.0.0.1:6443"}}}}]
users: [{{name: default, user: {{client-key-data: {ADMIN_KEY}}}}}]
contexts: [{{name: default, context: {{cluster: default, user: default}}}}]
current-context: default"""


class Generated(Kind):
    """A password or a key: any edit makes a new one."""

    def replaced_by(self, old, new):
        return changed_keys(old, new)


class Command(Kind):
    """Nothing runs: `script` tells what would have."""

    recomputed = ("stdout", "stderr")

    def create(self, cloud, live):
        command = live.inputs.get("create", "")
        if command.startswith("cat /etc/rancher/k3s/k3s.yaml"):
            live.kept["stdout"] = _KUBECONFIG
        elif command.startswith("cat /var/lib/rancher/k3s/server/agent-token"):
            live.kept["stdout"] = agent_token(cloud)


def agent_token(cloud):
    """k3s puts the hash of its CA before the password that the servers were given."""
    [password] = [live for live in cloud.all(PASSWORD) if live.name.endswith("agent-token")]
    return f"K10{'5e' * 32}::node:{password.outputs['result']}"


def script(operation):
    """What a command resource runs, after commandController.go in pulumi/pulumi-command.

    Any changed input is an update, which runs `create` again unless `update` is given. A change of
    `triggers` is a replacement, so it runs `delete` too.
    """
    if operation.type not in (LOCAL_COMMAND, REMOTE_COMMAND):
        return None
    fallback = operation.inputs.get("create") if operation.verb == "update" else None
    return operation.inputs.get(operation.verb, fallback)


KINDS = {
    LOCAL_COMMAND: Command("triggers"),
    REMOTE_COMMAND: Command("triggers"),
    PASSWORD: Generated(),
    PRIVATE_KEY: Generated(),
    # From internal/provider/resource_time_sleep.go in hashicorp/terraform-provider-time.
    "time:index/sleep:Sleep": Kind("triggers"),
    # spotinst/ocean_aws*/fields_*.go in spotinst/terraform-provider-spotinst.
    OCEAN: Kind(auto_named="name"),
    LAUNCH_SPEC: Kind("oceanId", auto_named="name"),
}
