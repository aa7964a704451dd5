"""Fails if a folder uses one that docs/architecture.md draws above it, or reaches around an interface.

    check_dependencies.py [BUILD]

It reads every #include and, given a build folder, the symbols of every object file of the libraries.
"""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# These show that the public API is enough.
PUBLIC_ONLY = ("cli/", "examples/", "include/")

# Core calls a device through the table in device.h, whose only function gives the CPU's table.
CORE_CONTRACTS = {Path("include/minigpt/device.h"): "core"}

# C11's own headers are portable. These are not, and only the files behind core/os.h and cli/system.h may have them.
SYSTEM_HEADERS = re.compile(r"(unistd|fcntl|dlfcn|dirent|pthread|sched|signal|poll|termios|strings|windows|sys/\w+)\.h")
SYSTEM_FILES = re.compile(r"lib/core/(posix|windows)/.*|cli/system_posix\.c|cli/windows/.*|examples/.*")
SYSTEM_FOLDERS = {Path("lib/core", name) for name in ("posix", "windows", "no_threads")}


class Project:
    """The sources under `root`, and the order of their folders."""

    def __init__(self, root: Path) -> None:
        self.root = root
        drawn = re.findall(r"^lib/(\w+) ", (root / "docs/architecture.md").read_text("utf-8"), re.MULTILINE)
        self.order: list[str] = drawn[::-1]
        self.sources = {
            path.relative_to(root): path.read_text("utf-8")
            for top in ("cli", "examples", "include", "lib")
            for path in sorted((root / top).rglob("*.[ch]"))
        }
        self.public_owners = self.find_public_owners() | CORE_CONTRACTS

    def find_public_owners(self) -> dict[Path, str]:
        """A public header belongs to the lowest folder that defines one of its functions."""
        definers = {
            name: path.parts[1]
            for path, text in self.sources.items()
            if path.parts[0] == "lib"
            for name in re.findall(r"^\w[^(;={]*\b(mgpt_\w+)\([^;{]*\{", text, re.MULTILINE)
        }
        owners = {}
        for path, text in self.sources.items():
            folders = {definers.get(name) for name in re.findall(r"^MGPT_API [^(;]*?(\w+)\(", text, re.MULTILINE)}
            if owner := next((folder for folder in self.order if folder in folders), None):
                owners[path] = owner
        return owners

    def owner(self, path: Path) -> str | None:
        return path.parts[1] if path.parts[0] == "lib" else self.public_owners.get(path)

    def points_up(self, user: Path, used: Path) -> str | None:
        lower, upper = self.owner(user), self.owner(used)
        if lower in self.order and upper in self.order and self.order.index(upper) > self.order.index(lower):
            return f"{lower} may not use {upper}"
        return None

    def resolve(self, source: Path, header: str) -> Path | None:
        candidates = ((self.root / base / header).resolve() for base in (source.parent, "lib", "include"))
        return next((path.relative_to(self.root) for path in candidates if path.is_file()), None)


def drawing_faults(project: Project) -> Iterator[str]:
    folders = sorted({path.parts[1] for path in project.sources if path.parts[0] == "lib"})
    if sorted(project.order) != folders:
        yield f"docs/architecture.md draws {sorted(project.order)}, but lib/ has {folders}"


def include_fault(project: Project, source: Path, header: str) -> str | None:
    included = project.resolve(source, header)
    if included is None:
        is_stray = SYSTEM_HEADERS.fullmatch(header) and not SYSTEM_FILES.fullmatch(source.as_posix())
        return "the system is reached through core/os.h or cli/system.h" if is_stray else None
    if included.parts[0] == "lib" and source.as_posix().startswith(PUBLIC_ONLY):
        return "only public headers may be used here"
    if included.parent in SYSTEM_FOLDERS and source.parent != included.parent and source.name != "os.h":
        return "the system is reached through core/os.h"
    if header == "minigpt/minigpt.h" and source.parts[0] in ("lib", "include"):
        return "this includes every other header"
    # One public header may declare the functions of several folders, so the order does not bind its own includes.
    return project.points_up(source, included) if source.parts[0] == "lib" else None


def include_faults(project: Project) -> Iterator[str]:
    blas_users = []
    for source, text in project.sources.items():
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE):
            if why := include_fault(project, source, header):
                yield f"{source}: {header}: {why}"
            if header == "cblas.h":
                blas_users.append(str(source))
    if len(blas_users) > 1:
        yield f"one file may include cblas.h, but these do: {', '.join(blas_users)}"


def library_objects(project: Project, build: Path) -> Iterator[tuple[Path, Path]]:
    """Each source of lib/ that the build compiles, with its object file."""
    for entry in json.loads((build / "compile_commands.json").read_text("utf-8")):
        source, words = Path(entry["file"]).resolve(), shlex.split(entry["command"])
        output = words[words.index("-o") + 1]
        if source.is_relative_to(project.root / "lib") and "_objects.dir" in output:
            yield source.relative_to(project.root), Path(entry["directory"], output)


def symbol_faults(project: Project, build: Path) -> Iterator[str]:
    definers: dict[str, Path] = {}
    uses: list[tuple[Path, str]] = []
    for source, compiled in library_objects(project, build):
        for line in subprocess.check_output(["nm", "-g", "-P", compiled], text=True).splitlines():
            name, kind = line.split()[:2]
            if kind == "U":
                uses.append((source, name))
            else:
                definers[name] = source
    if not uses:
        yield f"{build} has no object files of these sources"
    for source, name in uses:
        if name in definers and (why := project.points_up(source, definers[name])):
            yield f"{source}: {name}, of {definers[name]}: {why}"


def find_faults(root: Path, build: Path | None) -> list[str]:
    project = Project(root.resolve())
    return [*drawing_faults(project), *include_faults(project), *(symbol_faults(project, build) if build else [])]


if __name__ == "__main__":
    faults = find_faults(Path(__file__).parent.parent, Path(sys.argv[1]) if sys.argv[1:] else None)
    print("\n".join(faults) or "every dependency points the way that docs/architecture.md draws")
    sys.exit(bool(faults))
