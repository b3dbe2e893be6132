"""Python's text may hold lone surrogates, as file names do, which no stored model can."""


def escaped(text: str) -> str:
    """With each lone surrogate spelled out after a backslash."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def is_unicode(text: str) -> bool:
    return escaped(text) == text
