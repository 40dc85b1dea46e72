"""Lets `help()` show every parameter and attribute, while each is described in the source only once."""

import re
from collections.abc import Callable
from inspect import Parameter, cleandoc, signature
from typing import Any, TypeVar

T = TypeVar("T")

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^\S.*(?:\n .*)*", re.MULTILINE)
_ORDER = ("", "Parameters", "Returns", "Attributes", "Raises", "Notes", "Examples")


def shares_docs(*sources: Any, leaving_out: tuple[str, ...] = ()) -> Callable[[T], T]:
    """Fill the gaps in a numpydoc docstring from those of `sources`.

    It gains their entries for the parameters that it takes (with ``**keywords``, for all), and their attributes.
    """

    def complete(target: Any) -> Any:
        if not target.__doc__:  # Python was run with -OO.
            return target
        sections, taken = split_sections(target.__doc__), signature(target).parameters
        takes_any = any(each.kind is Parameter.VAR_KEYWORD for each in taken.values())
        for heading in "Parameters", "Attributes":
            known = entries(sections.get(heading, ""))
            for source in sources:
                offered = entries(split_sections(source.__doc__).get(heading, ""))
                wanted = (name for name in offered if heading == "Attributes" or takes_any or name in taken)
                known |= {name: offered[name] for name in wanted if name not in (*known, *leaving_out)}
            names = [*(name for name in taken if name in known), *known]
            sections[heading] = "\n".join(dict.fromkeys(known[name] for name in names))
        titled = (f"{name}\n{'-' * len(name)}\n{sections[name]}" for name in _ORDER if sections.get(name))
        target.__doc__ = "\n\n".join(titled).strip() + "\n"
        return target

    return complete


def split_sections(docstring: str) -> dict[str, str]:
    """Return the text under each heading. The summary's heading is empty."""
    parts = ["", *_HEADING.split(cleandoc(docstring))]
    return {heading: text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def entries(section: str) -> dict[str, str]:
    """Return a section's entry for each name. Several names may share one."""
    found = _ENTRY.findall(section)
    return {name: entry for entry in found for name in entry.splitlines()[0].partition(" :")[0].split(", ")}
