"""Makes up incidents, and reads the data of a report."""

import json
import re
from pathlib import Path


def plant(out: Path, name: str, **fields: object) -> Path:
    """Writes an incident without a trace. A field that is None is left out."""
    usual = {"format": 1, "kind": "threshold", "probe": "db.query", "pid": 7, "tid": 8}
    usual |= {"time": "2025-01-02T03:04:05.000000006Z", "duration_ns": 2000, "threshold_ns": 1000}
    folder = out / name
    folder.mkdir(parents=True)
    kept = {key: value for key, value in (usual | fields).items() if value is not None}
    (folder / "incident.json").write_text(json.dumps(kept))
    return folder


def frame(file: object, line: int = 5, function: str = "query") -> dict:
    return {"function": function, "file": str(file), "line": line, "module": "/bin/db"}


def blocks(page: str) -> dict[str, dict]:
    """By their IDs: report-0, incident-N and probe-N."""
    found = re.findall(r'<script type="application/json" id="([\w-]+)">(.*?)</script>', page)
    return {name: json.loads(text) for name, text in found}
