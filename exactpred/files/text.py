"""Lines for a terminal, in which a user's text is never markup."""

from collections.abc import Iterable, Sequence

from exactpred.errors import printable


def table_lines(
    header: Sequence[str] | None, rows: Iterable[Sequence[object]], *, align: str = "", indent: int = 0
) -> list[str]:
    """A table in aligned columns. `align` has `<` or `>` for each column; the rest are `<`.

    >>> table_lines(["expert", "loss"], [["[/bold]", 12]], align="<>")
    ['expert   loss', '-------  ----', '[/bold]    12']
    """
    cells = [[printable(str(cell)) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(_width, column)) for column in zip(*cells)]
    if header:
        cells.insert(1, ["-" * width for width in widths])
    sides = align.ljust(len(widths), "<")
    return [(" " * indent + "  ".join(map(_padded, row, widths, sides))).rstrip() for row in cells]


def _padded(text: str, width: int, side: str) -> str:
    padding = " " * (width - _width(text))
    return padding + text if side == ">" else text + padding


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "round"), counted(10000, "round")
    ('1 round', '10,000 rounds')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
