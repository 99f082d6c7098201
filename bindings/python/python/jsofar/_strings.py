from collections.abc import Generator


def growing() -> Generator[str, str, None]:
    """Two strings take turns to be extended by what is sent.

    CPython does that in place for a local that nothing else refers to, and the caller may still hold the one
    that was shown last.
    """
    one = other = ""
    while True:
        piece = yield other
        one += piece
        piece = yield one
        other += piece
