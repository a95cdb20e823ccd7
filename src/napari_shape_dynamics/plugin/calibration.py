"""The fields that show and change a movie's pixel size and frame interval."""

from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QLabel, QLineEdit, QWidget

from ..data.geometry import Geometry
from ..data.units import SYMBOLS
from ..errors import InputError
from .controls import Choice, form, row, wrapped

LENGTHS = "nanometer", "micrometer", "millimeter", "centimeter", "meter"
TIMES = "millisecond", "second", "minute", "hour", "day"
CONVERTS = "Another unit converts a number that came with the movie, and goes with one that you have typed."


class Number(QLineEdit):
    """A positive number, or nothing where it is not known."""

    def __init__(self, name: str, tooltip: str) -> None:
        super().__init__()
        self._name, self.typed = name, False
        self.setPlaceholderText("?")
        self.setToolTip(wrapped(tooltip))
        self.setMinimumWidth(44)

    def value(self) -> float | None:
        text = self.text().strip()
        try:
            if not text or 0 < float(text.replace(",", ".")) < float("inf"):
                return float(text.replace(",", ".")) if text else None
        except ValueError:
            pass
        raise InputError(f"The {self._name} is {text!r}. Type a positive number, such as 0.65.")

    def show_value(self, value: float | None) -> None:
        if not self.isModified():  # or it would change under the user's fingers
            self.setText("" if value is None else f"{value:.6g}")
            self.setCursorPosition(0)


class CalibrationFields(QWidget):
    """`edited` gives a function that returns the arguments of `calibrate`, or refuses what was typed."""

    edited = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._movie: Geometry | None = None
        self.pixel = Number("pixel size", "The width of a pixel. Tables and plots follow at once.")
        self.z_step = Number("distance between planes", "From one plane to the next, in the pixel's unit.")
        self.interval = Number("frame interval", "The time from one frame to the next.")
        self.unit = Choice(f"The unit of length in tables and plots. {CONVERTS}")
        self.time_unit = Choice(f"The unit of time in tables and plots. {CONVERTS}")
        for choice in self.unit, self.time_unit:
            choice.setStyleSheet("QComboBox { min-width: 56px; max-width: 56px; padding: 3px 4px 3px 6px; }")
        self._depth_row = row(QLabel("Between planes"), self.z_step)
        layout = form(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addRow(
            row(QLabel("Pixel"), self.pixel, self.unit, QLabel("Frame"), self.interval, self.time_unit)
        )
        layout.addRow(self._depth_row)
        for field, read in (self.pixel, self._space), (self.z_step, self._space), (self.interval, self._time):
            field.editingFinished.connect(lambda field=field, read=read: self._on_typed(field, read))
        self.unit.activated.connect(lambda: self.edited.emit(self._space))
        self.time_unit.activated.connect(lambda: self.edited.emit(self._time))

    def show_movie(self, movie: Geometry | None, another: bool = False) -> None:
        """With `another`, what was typed for the last movie is forgotten."""
        self._movie = movie
        self.setVisible(movie is not None)
        for field in (self.pixel, self.z_step, self.interval) if another else ():
            field.typed = False
            field.setModified(False)
        if movie is None:
            return
        self._depth_row.setVisible(movie.ndim == 3)
        self.pixel.show_value(movie.spacing[-1] if movie.unit else None)
        self.z_step.show_value(movie.spacing[0] if movie.unit else None)
        self.interval.show_value(movie.interval if movie.time_unit else None)
        for choice, usual, own in (self.unit, LENGTHS, movie.unit), (self.time_unit, TIMES, movie.time_unit):
            units = [(SYMBOLS[unit], unit) for unit in dict.fromkeys([*usual, own or usual[1]])]
            choice.offer(units, own or usual[1], insist=another or bool(own))

    def _on_typed(self, field: Number, read: Any) -> None:
        if field.isModified():
            field.typed = True
            self.edited.emit(read)
            field.setModified(False)

    def _space(self) -> dict[str, Any]:
        movie, pixel = self._movie, self.pixel.value()
        if movie is None or pixel is None:
            return {}
        if not (self.pixel.typed or self.z_step.typed):
            return {"unit": self.unit.value}
        spacing = [pixel * movie.spacing[-2] / movie.spacing[-1], pixel]  # oblong pixels stay oblong
        if movie.ndim == 3:
            if (depth := self.z_step.value()) is None:
                raise InputError("Also type the distance between planes. Until then, lengths are in pixels.")
            spacing.insert(0, depth)
        return {"spacing": spacing, "unit": self.unit.value}

    def _time(self) -> dict[str, Any]:
        if (interval := self.interval.value()) is None:
            return {}
        return {"interval": interval if self.interval.typed else None, "time_unit": self.time_unit.value}
