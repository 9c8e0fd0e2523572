"""The `clusterwire` command. It imports late, so that a program loads while the rules do."""

import contextlib
import enum
import gc
import importlib
import io
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from .errors import CannotCheck
from .findings import Finding
from .graph import Graph
from .reports import text

DEFAULT_TIMEOUT = 60

app = typer.Typer(
    help="Find miswired autoscaling clusters in a Pulumi program, before they deploy.",
    epilog="Exit status: 0 no error, 1 at least one error, 2 could not check.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Format(enum.StrEnum):
    text = "text"
    json = "json"
    sarif = "sarif"


StackName = Annotated[
    str | None,
    typer.Option("--stack", "-s", metavar="STACK", help="Needed where there are several."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--config", "-c", metavar="KEY=VALUE", help="Set a configuration value."),
]
Timeout = Annotated[
    int, typer.Option(min=1, metavar="SECONDS", help="How long the program may run.")
]


@app.command()
def plan(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="A Python Pulumi project.")
    ] = Path(),
    stack: StackName = None,
    config: Overrides = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the graph as a stack export.")
    ] = None,
    show_secrets: Annotated[
        bool, typer.Option("--show-secrets", help="Keep secrets in the saved graph.")
    ] = False,
    diagram: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the wiring as Mermaid.")
    ] = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Execute a program under mocks, and show its resources, wiring and findings."""
    if show_secrets and not save:
        raise CannotCheck("--show-secrets applies only to a saved plan. Add --save FILE.")
    graph, title = _run(directory, stack, config, timeout)
    findings = _judge(graph, directory)

    from .redaction import redactor_for
    from .reports.diagram import to_mermaid
    from .reports.plan import plan_text
    from .sources.saved import to_export
    from .views.wiring import Wire, wires

    clean = redactor_for(graph).clean
    wiring = [Wire(*map(clean, wire)) for wire in wires(graph)]
    if save:
        _write(
            save,
            json.dumps(to_export(graph, directory, show_secrets), indent=2) + "\n",
            private=show_secrets,
        )
    if diagram:
        _write(diagram, to_mermaid(wiring))
    _print(plan_text(graph, title, wiring))
    for warning in dict.fromkeys(graph.warnings):
        _print([text.wrapped(f"The program says: {clean(warning)}", indent=""), ""])
    _print([*text.findings_text(findings), text.summary(findings, len(graph.resources))])
    raise typer.Exit(_status(findings, strict=False))


@app.command()
def check(
    target: Annotated[
        Path,
        typer.Argument(
            metavar="[DIR|FILE]", help="A Python Pulumi project, a stack export or a JSON preview."
        ),
    ] = Path(),
    stack: StackName = None,
    config: Overrides = None,
    format_: Annotated[
        Format, typer.Option("--format", help="How to print the findings.")
    ] = Format.text,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Report miswiring. Given a folder, this executes its program under mocks."""
    if target.is_dir():
        graph, _ = _run(target, stack, config, timeout)
        project, fallback = target, target / "Pulumi.yaml"
    elif not target.exists():
        raise CannotCheck(
            f"{target} does not exist. Give a project's folder, an export or a preview."
        )
    elif stack or config:
        raise CannotCheck("-s and -c apply to a project's folder. A file already holds one stack.")
    else:
        from .sources.saved import read_saved

        graph, project, fallback = read_saved(target), Path(), target
    findings = _judge(graph, project)
    if format_ is Format.text:
        _print([*text.findings_text(findings), text.summary(findings, len(graph.resources))])
    else:
        from .reports.machine import to_json, to_sarif

        report = to_json(findings) if format_ is Format.json else to_sarif(findings, fallback)
        print(json.dumps(report, indent=2))
    raise typer.Exit(_status(findings, strict))


@app.command()
def explain(
    words: Annotated[
        list[str],
        typer.Argument(metavar="RULE | LOG LINE", help="A rule's id, or a line from a log."),
    ],
) -> None:
    """Give the cause and the fix, for a rule or a controller's log line."""
    from .rules import find_rules

    for index, rule in enumerate(find_rules(" ".join(words))):
        _print([*([""] if index else ()), *text.rule_text(rule)])


@app.command()
def rules() -> None:
    """List the rules."""
    from .rules import RULES, TOPICS

    column = max(map(len, RULES))
    for topic, members in TOPICS.items():
        print(text.styled(topic, "bold"))
        _print(
            f"  {it.id:{column}}  {text.styled(f'{it.level:7}', it.level)}  {it.summary}"
            for it in members
        )


def _run(
    directory: Path, name: str | None, config: list[str] | None, timeout: int
) -> tuple[Graph, str]:
    from .sources.program import run_stack
    from .sources.project import load_stack

    pairs = [it.partition("=") for it in config or ()]
    if not all(key and equals for key, equals, _ in pairs):
        raise CannotCheck("-c takes KEY=VALUE, as in -c aws:region=eu-west-1.")
    stack = load_stack(directory, name, {key: value for key, _, value in pairs})
    title = f"{stack.project}, stack {stack.name}"
    with contextlib.ExitStack() as progress:

        def meanwhile() -> None:
            if sys.stderr.isatty() and not os.environ.get("NO_COLOR"):
                from rich.console import Console
                from rich.text import Text

                progress.enter_context(
                    Console(stderr=True).status(Text(text.printable(f"Running {title}")))
                )
            importlib.import_module(".settings", __package__)

        return run_stack(stack, timeout, meanwhile), title


def _judge(graph: Graph, project: Path) -> list[Finding]:
    from . import analysis, settings

    return settings.load_settings(project / settings.FILE_NAME).apply(analysis.check(graph))


def _status(findings: list[Finding], strict: bool) -> int:
    failing = ("error", "warning") if strict else ("error",)
    return int(any(it.level in failing and not it.suppressed for it in findings))


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)


def _write(file: Path, content: str, private: bool = False) -> None:
    try:
        file.touch(mode=0o600 if private else 0o666)
        if private and file.is_file():
            file.chmod(0o600)
        file.write_text(content, encoding="utf-8")
    except OSError as error:
        raise CannotCheck(f"Cannot write {file}: {error.strerror}.") from None


def main() -> None:
    # One short run that frees nothing: collecting would only slow large graphs down.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app()
    except CannotCheck as error:
        lines = str(error).expandtabs(4).splitlines()
        print("\n".join(map(text.printable, lines)), file=sys.stderr)
        sys.exit(2)
