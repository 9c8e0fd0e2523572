"""The local files that resources name by path, which only a provider would otherwise read."""

from __future__ import annotations

from pathlib import Path
from typing import Any

_MAX_BYTES = 4 * 1024 * 1024
_KEYS = ("valueYamlFiles", "file", "files", "source", "localPath")


def read_attachments(type_: str, inputs: dict[str, Any]) -> dict[str, str]:
    """The text of each file or glob, by the name that the program gave."""
    if not type_.startswith(("kubernetes:helm", "kubernetes:yaml/", "command:remote:Copy")):
        return {}
    texts = {}
    for given in (inputs[key] for key in _KEYS if key in inputs):
        for item in given if isinstance(given, list) else [given]:
            name = item.get("path") if isinstance(item, dict) else item
            if isinstance(name, str) and (text := _read(name)) is not None:
                texts[name] = text
    return texts


def _read(name: str) -> str | None:
    path = Path(name)
    try:
        files = sorted(path.parent.glob(path.name)) if "*" in path.name else [path]
        if files and all(it.is_file() and it.stat().st_size <= _MAX_BYTES for it in files):
            return "\n---\n".join(it.read_text(encoding="utf-8-sig") for it in files)
    except (OSError, ValueError):
        pass
    return None
