def extend(cell: list[str], piece: str) -> str:
    """Extends the cell's one string. CPython does that in place for a local that nothing else refers to."""
    text = cell.pop()
    text += piece
    cell.append(text)
    return text
