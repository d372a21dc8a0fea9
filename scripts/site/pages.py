#!/usr/bin/env python3
"""Fills a folder with the manual and a reference of every public name.

Fails if a name has neither a comment nor a place in the manual, or if a link leads nowhere.
"""

import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from headers import Entry, public_names

ROOT = Path(__file__).resolve().parents[2]
PAGES_THAT_ONLY_MENTION = "architecture contributing testing faq index performance porting".split()
OPERATOR_SECTIONS = {"Element-wise functions", "Arithmetic"}
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


@dataclass
class Section:
    page: str
    title: str
    text: str

    @property
    def link(self) -> str:
        return f"{self.page}#" + re.sub(r"[^\w -]", "", self.title.lower()).replace(" ", "-")

    def names(self, name: str) -> bool:
        starts = re.compile(rf"(cu::)?(\w+::)?{re.escape(name)}(?![\w:])")
        return any(starts.match(code) for code in re.findall("`(.+?)`", self.text) if "std::" not in code[:5])


def sections_of(page: Path) -> Iterator[Section]:
    parts = re.split(r"^#+ (.*)\n", FENCED.sub("", page.read_text()), flags=re.MULTILINE)
    return (
        Section(page.name, title, title + text) for title, text in zip(parts[1::2], parts[2::2], strict=True)
    )


def broken_links(manual: list[Section]) -> Iterator[str]:
    targets = {section.link for section in manual}
    for section in manual:
        for page, anchor in re.findall(r"\]\(([\w.-]*)(#[\w-]+)\)", section.text):
            if (page or section.page) + anchor not in targets:
                yield f"docs/{section.page} links to {page}{anchor}, which is no heading"


def explaining(space: str, name: str, manual: list[Section]) -> list[Section]:
    """A module's names are explained on its own page."""
    own_page = [section for section in manual if section.page == f"{short_name(space)}.md"]
    among = own_page or [section for section in manual if section.page[:-3] not in PAGES_THAT_ONLY_MENTION]
    if name == "operators":
        return [section for section in among if section.title in OPERATOR_SECTIONS]
    return [section for section in among if section.names(name)][:4]


def users_of(name: str, entries: dict[str, Entry]) -> list[str]:
    """Options and results are explained with the functions that take and give them."""
    pattern = re.compile(rf"\b{re.escape(name)}\b")
    is_type = re.search(r"^(struct|class|enum|using) ", entries[name].declarations[0], re.MULTILINE)
    users = (other for other, entry in entries.items() if any(map(pattern.search, entry.declarations)))
    return sorted(set(users) - {name}) if is_type else []


def short_name(space: str) -> str:
    return space.split("::")[-1]


def reference_page(space: str, entries: dict[str, Entry], manual: list[Section], faults: list[str]) -> str:
    lines = ["# Macros" if space == "macros" else f"# {space}"]
    for name, entry in sorted(entries.items()):
        sections, users = explaining(space, name, manual), users_of(name, entries)
        if space == "macros" and not sections:
            continue
        if not (sections or users or entry.has_comment):
            faults.append(f"nothing explains {space}::{name}; give it a /// comment or a place in docs/")
        lines += [f"## `{name}`", "```c++\n" + "\n".join(entry.declarations) + "\n```"]
        notes = ["Declared in " + ", ".join(f"`{header}`" for header in sorted(entry.headers))]
        if sections:
            notes.append("See " + ", ".join(f"[{section.title}]({section.link})" for section in sections))
        elif users:
            notes.append("Used by " + ", ".join(f"[`{user}`](#{user})" for user in users[:8]))
        lines.append(". ".join(notes) + ".")
    return "\n\n".join(lines) + "\n"


def main(folder: Path) -> int:
    shutil.copytree(ROOT / "docs", folder, dirs_exist_ok=True)
    manual = [section for page in sorted((ROOT / "docs").glob("*.md")) for section in sections_of(page)]
    faults = list(broken_links(manual))
    for space, entries in public_names(ROOT).items():
        (folder / f"reference-{short_name(space)}.md").write_text(
            reference_page(space, entries, manual, faults)
        )
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
