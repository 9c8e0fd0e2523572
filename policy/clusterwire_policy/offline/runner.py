"""Runs one program against the monitor, leaving no trace in the Pulumi runtime."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import settings

from .leniency import lenient, replaced
from .monitor import Calls, Engine, Monitor


class _InlineExecutor(ThreadPoolExecutor):
    """The monitor never blocks, so threads would only make the order of requests vary."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def record(
    program: Callable[[], object],
    project: str,
    stack: str,
    config: Mapping[str, str],
    secret_keys: list[str],
    calls: Calls | None = None,
) -> dict[str, Any]:
    """The program's resources in the form of an export, with its look-ups and warnings.

    The keys that it reads as secrets are added to `secret_keys`, even if it then fails.
    """
    region = config.get("aws:region")
    monitor, engine = Monitor(project, stack, region, calls or {}), Engine()
    patches = contextlib.ExitStack()
    if region:
        monitor.add("pulumi:providers:aws", "default", "", custom=True, inputs={"region": region})

    def on_resource(args: pulumi.ResourceTransformationArgs) -> None:
        # The SDK's own class, which a user's class may extend, declares the outputs.
        for cls in type(args.resource).__mro__:
            if cls.__name__ == args.type_.rpartition(":")[2]:
                monitor.classes.setdefault(args.type_, cls)

        if args.type_ in ("kubernetes:yaml:ConfigFile", "kubernetes:yaml:ConfigGroup"):
            # These download manifests while the program runs.
            sdk: Any = sys.modules["pulumi_kubernetes.yaml.yaml"]
            patches.enter_context(replaced(sdk, "_read_url", monitor.skip_download))

    def in_stack() -> None:
        pulumi.runtime.register_stack_transformation(on_resource)
        program()

    async def main() -> None:
        # A dry run, so that code which a program guards with is_dry_run() stays unexecuted.
        settings.configure(
            settings.Settings(
                project, stack, monitor, engine, dry_run=True, organization="organization"
            )
        )
        settings.SETTINGS.root_directory = str(Path.cwd())
        settings.ROOT.set(None)
        pulumi.runtime.set_all_config(dict(config), list(secret_keys))
        await pulumi.runtime.run_in_stack(in_stack)

    with lenient(secret_keys), patches:
        contextvars.copy_context().run(_run_to_end, main)
    if engine.errors:
        raise pulumi.RunError("\n".join(engine.errors))
    return {
        "resources": list(monitor.states.values()),
        "lookups": monitor.lookups,
        "files": monitor.files,
        "warnings": engine.warnings,
    }


def _run_to_end(main: Callable[[], Any]) -> None:
    async def quietly() -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(_InlineExecutor())
        # One failure rejects every dependent output; only the first is worth reporting.
        loop.set_exception_handler(lambda loop, context: None)
        await main()

    asyncio.run(quietly())
