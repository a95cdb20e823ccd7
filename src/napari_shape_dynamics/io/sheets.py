"""Tables and the weights plot out."""

from typing import TYPE_CHECKING, Any

from ..storage.atomic import PathLike, atomic

if TYPE_CHECKING:
    import pandas as pd

    from ..results.result import Result


def write_table(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """`result.table` as CSV."""
    write_csv(result.table, path, overwrite=overwrite)


def write_weights(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """`result.weights` as CSV: label, frame, then a column for each mode."""
    write_csv(result.weights.reset_index(allow_duplicates=True), path, overwrite=overwrite)


def write_plot(
    result: "Result", path: PathLike, *, overwrite: bool = False, label: int | None = None
) -> None:
    """The weights plot of one object, as PNG, SVG or PDF by the suffix."""
    from ..plots import save_weights

    with atomic(path, overwrite=overwrite) as draft:
        save_weights(result, draft, label)


def write_csv(table: "pd.DataFrame", path: PathLike, *, overwrite: bool = False) -> None:
    """UTF-8 CSV in which no text can run as a spreadsheet's formula."""
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(_as_text) for name in words})
    with atomic(path, overwrite=overwrite) as draft:
        safe.to_csv(draft, index=False, header=[_as_text(name) for name in table.columns])


def _as_text(value: Any) -> Any:
    return (
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
    )
