"""Commands on a server, over SSH with its host key checked."""

from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_command as command
import pulumi_hcloud as hcloud

from clusterwire.hetzner.plans import scripts


@dataclass(frozen=True)
class Host:
    server: hcloud.Server
    host_key: pulumi.Output[str]
    deploy_key: pulumi.Output[str]

    def run(
        self, name: str, opts: pulumi.ResourceOptions, **settings: Any
    ) -> command.remote.Command:
        """A failure prints the command, so secrets go in `stdin` and never in the command."""
        return command.remote.Command(
            name,
            connection={
                "host": self.server.ipv4_address,
                "user": "root",
                "private_key": self.deploy_key,
                "host_key": self.host_key,
                "dial_error_limit": 60,  # A new server takes a minute or two to answer.
            },
            add_previous_output_in_env=False,
            **settings,
            opts=opts,
        )

    def read_secret(
        self, name: str, path: str, opts: pulumi.ResourceOptions, when: str = ""
    ) -> pulumi.Output[str]:
        """Reads the file again whenever `when` changes.

        That is an update. With `triggers` it would be a replacement, which the engine passes on
        to every agent whose user data holds the result.
        """
        hidden = pulumi.ResourceOptions(additional_secret_outputs=["stdout"])
        return self.run(
            name,
            opts.merge(hidden),
            create=f"cat {path}" + (f" # {when}" if when else ""),
            logging=command.remote.Logging.NONE,
        ).stdout

    def membership(
        self, name: str, selector: str, member: hcloud.Server, opts: pulumi.ResourceOptions
    ) -> command.remote.Command:
        """Waits until a machine is a ready node, and drains it before the machine is deleted."""
        return self.run(
            name,
            opts.merge(pulumi.ResourceOptions(delete_before_replace=True)),
            # A change of type restarts the machine, and the next one waits for this.
            create=pulumi.Output.concat("bash -s -- join # ", member.server_type),
            delete="bash -s -- leave",
            stdin=member.id.apply(lambda server_id: scripts.membership(selector, server_id)),
            triggers=[member.id],
        )
