"""Users' text in messages."""

from collections.abc import Iterable


def listing(names: Iterable[object], limit: int = 6) -> str:
    """Join names with commas, counting those past `limit`."""
    texts = [printable(name, 60) for name in names]
    return ", ".join(texts[:limit]) + (f" and {len(texts) - limit} more" if len(texts) > limit else "")


def printable(text: object, width: int | None = None) -> str:
    """Return text that cannot steer a terminal, shortened in the middle to `width` characters."""
    safe = str(text)
    if not safe.isprintable():
        safe = "".join(c if c.isprintable() else " " if c.isspace() else repr(c)[1:-1] for c in safe)
    if width is None or len(safe) <= width:
        return safe
    return f"{safe[: width - 1 - width // 3]}…{safe[-(width // 3) :]}"
