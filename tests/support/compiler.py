"""Builds the programs that tests watch."""

import subprocess
from pathlib import Path

from .paths import BUILD, ROOT, TESTS

LINK_FLAGS = {
    "shared": [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lslowtrap"],
    "static": [f"{BUILD}/lib/libslowtrap.a", "-lurcu-cds"],
    None: [],
}


class Compiler:
    """Compiles at -O2 -g, once a session for the same arguments."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._built: dict[tuple, Path] = {}
        self._attempts = 0

    def __call__(
        self,
        source: str | Path,
        *flags: str | Path,
        link: str | None = "shared",
        name: str = "program.c",
    ) -> Path:
        """Returns the program built from `source`: a path under tests/, or text of several lines.

        Text is saved as `name`, whose suffix (.c or .cpp) picks the language. `link` says how to
        link libslowtrap: "shared", "static" or None.
        """
        key = (source, flags, link, name)
        if key not in self._built:
            self._built[key] = self._build(*key)
        return self._built[key]

    def _build(self, source: str | Path, flags: tuple, link: str | None, name: str) -> Path:
        self._attempts += 1
        folder = self._folder / str(self._attempts)
        folder.mkdir()
        if "\n" in str(source):
            path = folder / name
            path.write_text(str(source))
        else:
            path = TESTS / source
        program = folder / (path.stem + (".so" if "-shared" in flags else ""))
        command = [
            "cc" if path.suffix == ".c" else "c++",
            *["-O2", "-g", "-Wall", "-D_GNU_SOURCE", "-pthread", f"-I{BUILD}/include", f"-I{ROOT}"],
            *[path, "-o", program, "-Wl,--as-needed", *flags, *LINK_FLAGS[link], "-lm"],
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, f"{path} does not compile:\n{result.stderr}"
        return program
