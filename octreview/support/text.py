"""These put counts and parts of a sentence into words."""


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def joined(*parts: object, by: str = " ") -> str:
    """Join the parts, leaving out those that are empty or None."""
    return by.join(str(part) for part in parts if part)
