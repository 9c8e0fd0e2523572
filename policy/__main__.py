from pathlib import Path

from clusterwire_policy.pack import serve

serve(settings=Path(__file__).resolve().parent.parent / "clusterwire.toml")
