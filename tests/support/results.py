"""Reads an output folder."""

import json
from pathlib import Path


class Incident(dict):
    """The fields of incident.json, and the folder that holds it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(json.loads((folder / "incident.json").read_text()))
        self.folder = folder

    @property
    def functions(self) -> list[str | None]:
        """The function of each frame, innermost first."""
        return [frame.get("function") for frame in self.get("stack", [])]

    @property
    def lacks(self) -> set[str]:
        """What is missing, apart from a verdict's details, which depend on rights and timing."""
        details = {"samples", "syscall", "woken_by", "preempted_by"}
        return {entry["what"] for entry in self.get("missing", [])} - details


def load_incidents(folder: Path, **fields: object) -> list[Incident]:
    """The incidents that have these fields, in order of name. Hidden folders are unfinished."""
    incidents = [Incident(path.parent) for path in sorted(folder.glob("[!.]*/incident.json"))]
    return [i for i in incidents if all(i.get(key) == value for key, value in fields.items())]
