"""What the policy pack said in a run of the engine."""

import re


def violations(run, level):
    """The text of each violation that the engine printed as `mandatory` or `advisory`."""
    blocks = re.findall(r"\[(mandatory|advisory)\](.*?)(?=\n\s*- \[|\Z)", run.stdout, re.DOTALL)
    return [text for printed, text in blocks if printed == level]


def assert_pack_has_no_objection(run):
    """No error and no warning. What a preview cannot know yet may be reported as unverified."""
    assert run.status == 0, run.output
    assert "clusterwire@v" in run.stdout, "the pack did not run"
    assert [text for text in violations(run, "advisory") if "unverified" not in text] == []
