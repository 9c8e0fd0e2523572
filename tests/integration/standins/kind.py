"""How one resource type behaves under an edit."""

from dataclasses import dataclass
from typing import ClassVar

from tests.integration.standins.values import at


@dataclass
class Kind:
    # Paths whose change replaces the resource, apart by spaces.
    force_new: str = ""
    # Paths that together must be unique in the cloud. A second create fails, or with `overwrites`
    # silently takes the place of the first, which the first's delete then removes.
    unique: str = ""
    overwrites: bool = False
    # The name that Pulumi makes up when neither it nor `<name>Prefix` is given.
    auto_named: str = ""
    # How long a change takes, so that whatever does not wait for it finishes first.
    seconds: float = 0
    # The outputs that the preview of an update leaves unknown.
    recomputed: ClassVar[tuple[str, ...]] = ()

    def replaced_by(self, old, new):
        return [path for path in self.force_new.split() if at(old, path) != at(new, path)]

    def deletes_first(self, old, new):
        # As nameRequiresDeleteBeforeReplace in pulumi/pulumi-terraform-bridge decides it.
        return self.auto_named in new and self.auto_named not in new.get("__defaults", [])

    def identity(self, outputs):
        return tuple(str(at(outputs, path)) for path in self.unique.split())

    def last_seen(self, old_inputs, state):
        """What new inputs are compared with."""
        return old_inputs

    def create(self, cloud, live):
        """Called before `live` joins the cloud. May refuse."""

    def update(self, cloud, live, new, changed, ignored):
        """Called before `live` takes the inputs `new`. May refuse."""

    def delete(self, cloud, live):
        """Called after `live` has left the cloud."""

    def read(self, live):
        return live.outputs
