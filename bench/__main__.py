"""Prints each figure beside its target as a Markdown table, and exits with 1 if one is missed."""

import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import workloads
from bench.measure import ROUNDS, Command, Comparison, compare
from tests.integration import stacks
from tests.integration.engine import PACK
from tests.integration.parts import ROOT


@dataclass(frozen=True)
class Row:
    what: str
    figure: float
    limit: float | None
    detail: str = ""

    @property
    def missed(self) -> bool:
        return self.limit is not None and self.figure > self.limit

    def __str__(self) -> str:
        limit = "" if self.limit is None else f"{self.limit:g}{' MISSED' * self.missed}"
        return f"| {self.what} | {self.figure:.3g} | {limit} | {self.detail} |"


def ratio(what: str, measured: Comparison, limit: float | None) -> Row:
    detail = f"{measured.seconds:.2f} s ÷ {measured.baseline_seconds:.2f} s"
    return Row(what, measured.ratio, limit, detail)


def stack_rows(folder: Path) -> Iterator[Row]:
    for stack in stacks.ALL:
        check = workloads.clusterwire("check", ROOT, "-s", stack)
        bare = workloads.under_bare_mocks(stack)
        yield ratio(f"`check -s {stack}` ÷ bare mocks", compare(check, bare), 1.25)
    preview = partial(stacks.undeployed("eks-spot", folder / "engine").pulumi, "preview", *PACK)
    measured = compare(preview, workloads.under_bare_mocks("eks-spot"))
    yield ratio("`pulumi preview --policy-pack` of eks-spot ÷ bare mocks", measured, None)


def file_rows(folder: Path) -> Iterator[Row]:
    (small, few), (medium, more), (large, most) = (
        workloads.export_of_clusters(folder, clusters) for clusters in (1, 10, 100)
    )
    imported = small.imports() | workloads.clusterwire("--help").imports()
    sdks = sorted(name for name in imported if name.startswith(("pulumi_", "pulumiverse_")))
    yield Row("provider SDKs imported by `check FILE` and `--help`", len(sdks), 0, ", ".join(sdks))
    import_pulumi = Command([sys.executable, "-c", "import pulumi"])
    yield ratio(f"`check` of {few} resources ÷ `import pulumi`", compare(small, import_pulumi), 1)
    yield ratio(f"`check` of {most:,} resources ÷ of {more:,}", compare(large, medium), 12)
    yield Row(f"peak memory of `check` of {most:,} resources, MB", large() / 1e6, 500)


def pool_rows(folder: Path) -> Iterator[Row]:
    few, many = (workloads.plan_of_pools(folder, count) for count in (10, 100))
    yield ratio("`plan` of 100 pools ÷ of 10", compare(many, few), 12)


def main() -> int:
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, medians of {ROUNDS} rounds\n\n"
        "| Measure | Figure | At most | Median times |\n|---|---|---|---|"
    )
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{scratch}/bytecode"
        for rows in (stack_rows, file_rows, pool_rows):
            for row in rows(Path(scratch)):
                print(row, flush=True)
                missed |= row.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
