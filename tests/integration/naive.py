"""Takes one safeguard out of our program, to show that a test would notice its loss."""

import textwrap

_TRANSFORMATION = """\
import pulumi

def rewrite(args):
    if args.type_ == {type_!r}:
        name, opts = args.name, args.opts
        props = getattr(args.props, "__dict__", args.props)
{statements}
        return pulumi.ResourceTransformationResult(args.props, opts)

pulumi.runtime.register_stack_transformation(rewrite)
"""


def rewire(workspace, type_, statements):
    """From now on, runs `statements` on the `name`, `props` and `opts` of each such resource."""
    body = textwrap.indent(textwrap.dedent(statements).strip(), " " * 8)
    program = workspace.project / "__main__.py"
    program.write_text(_TRANSFORMATION.format(type_=type_, statements=body) + program.read_text())
    return workspace
