"""Writes docs/api.md from the public headers. With --check, fails if that page is out of date."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/api.md"

# Every public header is in one group, in the order in which a newcomer needs them.
GROUPS = {
    "Basics": "status context",
    "Training a language model": "training corpus examples language_model gpt",
    "Using a language model": "generate conversation constraint session chat embedder tokenizer exchange",
    "Classes and numbers": "predictor",
    "Tables and series": "table time_grid forecaster learner",
    "Models of your own": "layers sequence model trainer optimizer run stream snapshot",
    "Layers of your own": "layer ops tensor gradcheck random",
    "Files": "file io",
    "Devices and many machines": "device opencl mpi",
}

INTRODUCTION = """# API reference

`scripts/api_reference.py` makes this page from the headers. `#include <minigpt/minigpt.h>` brings in all of them but
those for devices and MPI. The first groups do whole jobs; the later ones hold the parts that those are built from.
"""


def prose(comment: str) -> str:
    """A comment as Markdown. Lines that it indents further stay as they are, in a block of code."""
    lines = [re.sub(r"^ \* ?", "", line) for line in re.sub(r"^/\*\*?|\s*\*/$", "", comment).splitlines()]
    paragraphs = []
    for paragraph in "\n".join(lines).split("\n\n"):
        if re.search(r"^ {4}|\S {3}", paragraph, re.MULTILINE):
            paragraphs.append(f"```text\n{paragraph}\n```")
        else:
            paragraphs.append("\n".join(line.strip() for line in paragraph.splitlines()))
    return "\n\n".join(paragraphs).replace("@return", "Returns")


def code(declarations: str) -> str:
    """Declarations without the bodies of functions and macros."""
    declarations = re.sub(r"^(static inline [^{]*?) \{(.*\}|(?s:.*?)\n\})$", r"\1;", declarations, flags=re.MULTILINE)
    declarations = re.sub(r" *\\\n(.*\\\n)*.*", "", declarations).replace("\n\n\n", "\n\n")
    declarations = re.sub(r"^(MGPT_API |static inline |    MGPT_RESERVED;\n)", "", declarations, flags=re.MULTILINE)
    return "```h\n" + re.sub(r"\n {9}( {8,}\S)", r"\n\1", declarations).strip() + "\n```"


def parts_of(header: Path) -> list[str]:
    """The header's first comment, then its other comments and its declarations in turn."""
    text = header.read_text("utf-8")
    text = re.sub(r"^(#ifndef MINIGPT_\w+_H|#define MINIGPT_\w+_H|#include .*|MGPT_\w+_DECLS)\n", "", text, flags=re.M)
    text = re.sub(
        r"^#ifdef __cplusplus.*?#endif\n|^#define MGPT_(API|PRINTF)\b[^\n]*|#endif\n\Z", "", text, flags=re.M | re.S
    )
    parts = []
    for piece in re.split(r"^(/\*.*?\*/)$", text, flags=re.MULTILINE | re.DOTALL):
        if heading := re.fullmatch(r"/\* -+ (.*) -+ \*/", piece):
            parts.append(f"#### {heading[1]}")
        elif piece.strip():
            parts.append(prose(piece) if piece.startswith("/*") else code(piece))
    return parts


def page() -> str:
    headers = {path.stem: path for path in sorted(ROOT.glob("include/minigpt/*.h")) if path.stem != "minigpt"}
    groups = {title: [name for name in names.split() if name in headers] for title, names in GROUPS.items()}
    grouped = {name for names in groups.values() for name in names}
    if missing := [f"{name}.h" for name in headers if name not in grouped]:
        sys.exit(f"add {', '.join(missing)} to GROUPS in scripts/api_reference.py")

    contents, sections = ["| Group | Headers |", "|---|---|"], []
    for title, names in groups.items():
        contents.append(f"| {title} | {', '.join(f'[{name}.h](#{name}h)' for name in names)} |")
        sections.append(f"## {title}")
        for name in names:
            sections += [f"### {name}.h", *parts_of(headers[name])]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(contents), *sections]) + "\n"


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit("docs/api.md is out of date; run: python3 scripts/api_reference.py")
