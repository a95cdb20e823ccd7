"""Tables and the weights plot out."""

from typing import TYPE_CHECKING, Any

from ..storage.atomic import PathLike, atomic

if TYPE_CHECKING:
    import pandas as pd

    from ..results.result import Result


def write_table(result: "Result", path: PathLike, *, overwrite: bool = False, name: str = "table") -> None:
    """`result.table` as CSV, or the table of another `name`, such as "bouts"."""
    write_csv(getattr(result, name), path, overwrite=overwrite)


def write_weights(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """`result.weights` as CSV: label, frame, then a column for each mode."""
    write_csv(result.weights.reset_index(allow_duplicates=True), path, overwrite=overwrite)


def write_plot(result: "Result", path: PathLike, *, overwrite: bool = False, **options: Any) -> None:
    """`plots.plot` with these `options`, as PNG, SVG or PDF by the suffix."""
    from ..plots import plot, save_figure

    figure = plot(result, **options)
    with atomic(path, overwrite=overwrite) as draft:
        save_figure(figure, draft)


def write_csv(table: "pd.DataFrame", path: PathLike, *, overwrite: bool = False) -> None:
    """UTF-8 CSV in which no text can run as a spreadsheet's formula.

    Excel on Windows takes it for UTF-8 only after a byte order mark. Plain ASCII gets none, as it reads
    the same everywhere, and some other programs would take the mark for part of the first name.
    """
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(_as_text) for name in words})
    plain = all(
        str(text).isascii()
        for own in (table.columns, *(table[name].unique() for name in words))
        for text in own
    )
    with atomic(path, overwrite=overwrite) as draft:
        safe.to_csv(
            draft,
            index=False,
            encoding="utf-8" if plain else "utf-8-sig",
            header=[_as_text(name) for name in table.columns],
        )


def _as_text(value: Any) -> Any:
    return (
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
    )
