"""What the policy pack said in a run of the engine."""

import re


def objections(run):
    """The level and rule of each error and warning, whether or not it blocked the run."""
    assert "clusterwire@v" in run.stdout, f"the pack did not run:\n{run.output}"
    return set(re.findall(r"(error|warning)\[([-\w]+)\]", run.stdout))


def assert_pack_has_no_objection(run):
    """What a preview cannot know yet may be reported as unverified."""
    assert not objections(run), run.output
    assert run.status == 0, run.output
