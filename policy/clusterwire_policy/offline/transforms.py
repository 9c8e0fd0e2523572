"""Runs `transforms=`, which the engine would call back for and Pulumi's mocks skip."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.sync_await import _sync_await


def _function(token: str) -> Any:
    # Imported here, because SDKs from before transforms lack the module.
    from pulumi.runtime._callbacks import _CallbackServicer

    return next(
        it._callbacks[token] for it in _CallbackServicer._servicers if token in it._callbacks
    )


def transform(request: Any, callbacks: Iterable[Any]) -> None:
    """Apply each callback to a registration's inputs and to the options that rules read."""
    for callback in callbacks:
        options = resource_pb2.TransformResourceOptions(
            depends_on=request.dependencies,
            ignore_changes=request.ignoreChanges,
            protect=request.protect,
        )
        question = resource_pb2.TransformRequest(
            type=request.type,
            name=request.name,
            custom=request.custom,
            parent=request.parent,
            properties=request.object,
            options=options,
        )
        answer = _sync_await(_function(callback.token)(question.SerializeToString()))
        request.object.CopyFrom(answer.properties)
        request.ignoreChanges[:] = answer.options.ignore_changes
        request.dependencies[:] = answer.options.depends_on
        request.protect = answer.options.protect
