"""The small parts that the widgets are built from."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from magicgui.widgets import create_widget
from napari.utils import history
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..evidence.pretrained.weights import download_under_way
from ..settings import Settings

S = TypeVar("S", bound=Settings)

ROW_HEIGHT = 24
PROGRESS_MS = 400
MAIN_STYLE = """QPushButton:enabled { background: #1e8449; color: white; font-weight: bold; }
QPushButton:enabled:hover { background: #27a05a; }"""
# The values of settings, as a user reads them.
PLAIN_WORDS = {
    "auto": "Automatic",
    "on": "Always",
    "off": "Never",
    "ar-mixture": "Shapes and kinds of motion",
    "ar": "Shapes and one motion",
    "pca": "Shapes, in any order",
    "kde": "Only shapes like those painted",
    "none": "Nothing about shape",
    "learned": "Learned texture",
    "histogram": "Brightness and colour",
    "gaussian": "Mean brightness",
    "smoothed": "From earlier and later frames",
    "paper": "From earlier frames only",
}
_NAMED_VALUE = re.compile(rf"(?<![\w-])({'|'.join(PLAIN_WORDS)})(?=:)")  # in a setting's help


class Text(QLabel):
    """Wrapped text that is never read as markup, never widens its dock, and takes no room when empty."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)
        self.setText(text)

    def setText(self, text: str | None) -> None:
        super().setText(text)
        if not text or self.parent() is not None:
            self.setVisible(bool(text))


class Choice(QComboBox):
    """A drop-down list of values. It follows the suggested one until the user picks for themselves."""

    def __init__(self, tooltip: str) -> None:
        super().__init__()
        self.setToolTip(wrapped(tooltip))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self._values: list[Any] = []
        self._picked = False
        self.activated.connect(self._keep)

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def pick(self, value: Any) -> None:
        """Choose as the user would."""
        index = self._values.index(value)
        self.setCurrentIndex(index)
        self.activated.emit(index)

    def offer(self, items: Sequence[tuple[str, Any]], suggested: Any = None, insist: bool = False) -> None:
        """Replace the (text, value) items. With `insist`, the suggestion overrules the user's pick."""
        before, values = self.value, [value for _, value in items]
        self._picked = self._picked and before in values and not insist
        wanted = before if self._picked else suggested
        self.blockSignals(True)
        self._values, texts = values, [text for text, _ in items]
        if texts != [self.itemText(index) for index in range(self.count())]:  # or an open list would jump
            self.clear()
            self.addItems(texts)
        self.setCurrentIndex(values.index(wanted) if wanted in values else 0)
        self.blockSignals(False)
        if self.value != before:
            self.currentIndexChanged.emit(self.currentIndex())

    def paintEvent(self, event: Any) -> None:
        """Shorten a long name in the middle, since the names of related layers differ at their ends."""
        option, style = QStyleOptionComboBox(), self.style()
        self.initStyleOption(option)
        assert style is not None
        field = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField, self
        room = style.subControlRect(*field).width()
        option.currentText = self.fontMetrics().elidedText(
            option.currentText, Qt.TextElideMode.ElideMiddle, room
        )
        with QStylePainter(self) as painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def _keep(self) -> None:
        self._picked = True


class Progress(QProgressBar):
    """Shows a download, or else `share()` of the work, or else the time spent.

    Each repaint redraws the whole window, which without a graphics card takes from the tracker. So it
    has no animation, and looks at its numbers only now and then.
    """

    def __init__(self) -> None:
        super().__init__()
        self.share: Callable[[], float] | None = None
        self._since = 0.0
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._show)

    def start(self) -> None:
        self.share, self._since = None, time.monotonic()
        self._timer.start(PROGRESS_MS)
        self._show()

    def stop(self) -> None:
        self._timer.stop()

    def _show(self) -> None:
        if download := download_under_way():
            arrived, size = download
            self.setFormat(f"Downloading the network: {arrived / 1e6:.0f} of {size / 1e6:.0f} MB")
            self.setValue(round(100 * arrived / size))
        else:
            self.setFormat("%p%" if self.share else f"{time.monotonic() - self._since:.0f} s")
            self.setValue(round(100 * self.share()) if self.share else 0)


class Fold(QWidget):
    """A heading that shows or hides a form."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.heading = QToolButton()
        self.heading.setText(title)
        self.heading.setCheckable(True)
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setStyleSheet("QToolButton { background: transparent; border: none; }")
        self.heading.toggled.connect(self._show)
        self._body = QWidget()
        self.form = form(self._body)
        self.form.setContentsMargins(12, 0, 0, 4)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.heading)
        layout.addWidget(self._body)
        self._show(False)

    def _show(self, unfolded: bool) -> None:
        self.heading.setArrowType(Qt.ArrowType.DownArrow if unfolded else Qt.ArrowType.RightArrow)
        self._body.setVisible(unfolded)


class SettingsFields(Generic[S]):
    """A field for each setting, with its label and tooltip, in the widget `basic` or in the expert form."""

    def __init__(self, kind: type[S], expert: QFormLayout) -> None:
        self._kind, self.basic = kind, QWidget()
        basic = form(self.basic)
        basic.setContentsMargins(0, 0, 0, 0)
        self.fields: dict[str, Any] = {}
        for item in fields(kind):
            about, options = item.metadata, {}
            if about["choices"]:
                options["choices"] = [(PLAIN_WORDS.get(value, value), value) for value in about["choices"]]
            if about["limits"]:
                options["min"], options["max"] = about["limits"]
            automatic = about["limits"] and item.default == 0
            # Only magicgui's field for fractions can show a word in place of 0.
            field = self.fields[item.name] = create_widget(
                0.0 if automatic else item.default, options=options
            )
            shown, lines = field.native, expert if about["expert"] else basic
            if automatic:
                shown.setSingleStep(1)
                shown.setDecimals(0)
                shown.setSpecialValueText(PLAIN_WORDS["auto"])
            field.tooltip = wrapped(_NAMED_VALUE.sub(lambda value: PLAIN_WORDS[value[0]], about["help"]))
            if about["choices"]:
                shown.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            elif isinstance(item.default, str):
                pick = partial(_pick_folder, field, about["label"])
                shown = row(shown, button("Browse", "Pick the folder.", pick), stretch=shown)
            if isinstance(item.default, bool):
                shown.setText(about["label"])
                lines.addRow(shown)
            else:
                lines.addRow(about["label"], shown)

    def on_change(self, act: Callable[[str], Any]) -> None:
        """Call `act` with the name of each setting that is changed."""
        for name, field in self.fields.items():
            field.changed.connect(lambda _, name=name: act(name))

    @property
    def value(self) -> S:
        usual = self._kind().to_dict()
        return self._kind.of({name: type(usual[name])(field.value) for name, field in self.fields.items()})

    @value.setter
    def value(self, settings: S) -> None:
        for name, value in settings.to_dict().items():
            self.fields[name].value = value


def _pick_folder(field: Any, title: str) -> None:
    if folder := ask_for_folder(field.native, title):
        field.value = str(folder)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def emphasise(control: QPushButton, main: bool) -> None:
    """Show a button as the one to press next, or as any other."""
    control.setStyleSheet(control.styleSheet().removesuffix(MAIN_STYLE) + MAIN_STYLE * main)


def wrapped(tooltip: str) -> str:
    """Qt breaks a tooltip into lines only if it is rich text."""
    return f"<p>{tooltip}</p>"


def form(parent: QWidget) -> QFormLayout:
    layout = QFormLayout(parent)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    layout.setContentsMargins(4, 4, 4, 4)
    layout.setVerticalSpacing(4)
    return layout


def row(*widgets: QWidget, stretch: QWidget | None = None) -> QWidget:
    """Widgets side by side. The spare width goes to `stretch`, or else to lists and text."""
    holder = QWidget()
    holder.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(
            widget, stretch=widget is stretch if stretch else isinstance(widget, QComboBox | Text)
        )
    return holder


def button(text: str, tooltip: str, action: Callable[[], Any]) -> QPushButton:
    control = QPushButton(text)
    control.setToolTip(wrapped(tooltip))
    # If it held the keyboard, being disabled would hand that to the next field, for keys to change.
    control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    control.clicked.connect(lambda: action())
    return control


def ask_to_open(parent: QWidget | None, title: str, kinds: str) -> Path | None:
    path, _ = QFileDialog.getOpenFileName(parent, title, history.get_open_history()[0], kinds)
    return _opened(path)


def ask_for_folder(parent: QWidget | None, title: str) -> Path | None:
    return _opened(QFileDialog.getExistingDirectory(parent, title, history.get_open_history()[0]))


def _opened(path: str) -> Path | None:
    """The next dialog, ours or napari's, starts in the same folder."""
    if path:
        history.update_open_history(path)
    return Path(path) if path else None


def ask_to_save(parent: QWidget, title: str, name: str, suffixes: tuple[str, ...]) -> Path | None:
    """A path with one of `suffixes`, if there are any. The user has agreed to replace a file there."""
    kinds = f"{title} ({' '.join(f'*{suffix}' for suffix in suffixes) or '*'})"
    name = str(Path(history.get_save_history()[0], name))
    while text := QFileDialog.getSaveFileName(parent, title, name, kinds)[0]:
        history.update_save_history(text)
        if not suffixes or text.lower().endswith(suffixes):
            return Path(text)
        name = text + suffixes[0]
        if not Path(name).exists():  # or else the dialog comes back, to ask about that file
            return Path(name)
    return None


def table(*headings: str) -> Any:
    """A compact QTableWidget whose first column takes the spare width."""
    widget: Any = QTableWidget(0, len(headings))
    widget.setHorizontalHeaderLabels(headings)
    widget.verticalHeader().hide()
    widget.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
    widget.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    widget.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    widget.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    widget.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
    widget.setWordWrap(False)
    return widget


def fit_rows(widget: Any, most: int = 4) -> None:
    """Make a table as tall as its rows. It scrolls if there are more than `most`."""
    widget.ensurePolished()
    rows = min(max(widget.rowCount(), 1), most)
    widget.setFixedHeight(widget.horizontalHeader().sizeHint().height() + rows * ROW_HEIGHT + 6)


def cell(value: Any, editable: bool = True) -> QTableWidgetItem:
    item = QTableWidgetItem()
    item.setData(Qt.ItemDataRole.DisplayRole, value)
    if not editable:
        item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
    return item
