"""Fails if an #include points the wrong way. docs/architecture.md draws the order."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder of lib/ may use those of a lower level.
LEVELS = {
    "core": 0,
    "cpu": 1, "opencl": 1, "layers": 1, "optim": 1,
    "runtime": 2,
    "formats": 3,
    "text": 4, "series": 4,
    "exchange": 5, "mpi": 5,
}  # fmt: skip

# The lowest level that may include each public header. The contracts that layers and optimizers are written against
# count as core, though the runtime implements them.
PUBLIC_HEADERS = {
    0: "status context tensor device ops random layer model run optimizer stream io",
    1: "sequence layers opencl",
    2: "trainer gradcheck snapshot",
    3: "file",
    4: "tokenizer gpt corpus language_model generate training forecaster learner",
    5: "exchange mpi minigpt",
}
HEADER_LEVELS = {f"minigpt/{name}.h": level for level, names in PUBLIC_HEADERS.items() for name in names.split()}

# These show that the public API is enough.
PUBLIC_ONLY = ("examples", "include", "lib/layers")

OS_HEADERS = re.compile(r"(unistd|fcntl|dlfcn|dirent|sys/\w+)\.h")


def fault(source: Path, header: str) -> str | None:
    """What is wrong with `source` including `header`, if anything."""
    folder = source.parts[1] if source.parts[0] == "lib" else None
    private = next((path for base in (source.parent, Path("lib")) if (path := ROOT / base / header).is_file()), None)
    if private and private.resolve().is_relative_to(ROOT / "lib"):
        owner = private.resolve().relative_to(ROOT / "lib").parts[0]
        if owner != folder and source.as_posix().startswith(PUBLIC_ONLY):
            return "only public headers may be used here"
        if folder and owner != folder and LEVELS[owner] >= LEVELS[folder]:
            return f"{folder} may not depend on {owner}"
    elif folder and header.startswith("minigpt/"):
        if HEADER_LEVELS.get(header, 4) > LEVELS[folder]:
            return f"it is above {folder}"
    elif folder and OS_HEADERS.fullmatch(header) and source != Path("lib/core/os.c"):
        return "only lib/core/os.c depends on the operating system"
    return None


def includes() -> Iterator[tuple[Path, str]]:
    for top in ("examples", "include", "lib"):
        for path in sorted((ROOT / top).rglob("*.[ch]")):
            for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text("utf-8"), re.MULTILINE):
                yield path.relative_to(ROOT), header


def main() -> int:
    pairs = list(includes())
    faults = [f"{source}: {header}: {why}" for source, header in pairs if (why := fault(source, header))]
    blas_users = [str(source) for source, header in pairs if header == "cblas.h"]
    if len(blas_users) > 1:
        faults.append(f"one file may include cblas.h, but these do: {', '.join(blas_users)}")
    print("\n".join(faults) or f"{len(pairs)} includes point the right way")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
