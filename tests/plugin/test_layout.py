from pathlib import Path

import numpy as np
import pytest
from napari.utils.theme import get_theme
from npe2 import PluginManifest
from qtpy.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QPushButton, QSlider

from napari_shape_dynamics.plugin.controls import Fold

WIDGETS = ["Fit shape prior", "Segment sequence", "Mode weights", "Explore model"]


def test_the_manifest_lists_the_widgets_in_the_layers_menus():
    offered = PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml").contributions
    assert [widget.display_name for widget in offered.widgets] == WIDGETS
    in_menus = {item.command for menu, items in offered.menus.items() if "/layers/" in menu for item in items}
    assert in_menus == {widget.command for widget in offered.widgets}


def test_docks_do_not_crop_a_movie_that_was_in_view_nor_undo_a_zoom(user, viewer, qtbot):
    wide = viewer.canvas.size[1]
    viewer.add_image(np.zeros((2, 40, 400)))
    viewer.fit_to_view()
    user.widget()
    user.until(lambda: viewer.canvas.size[1] < wide)
    assert 400 * viewer.scene.camera.zoom <= viewer.canvas.size[1]
    viewer.scene.camera.zoom, tall = 9, viewer.canvas.size[0]
    user.widget("Mode weights")
    user.until(lambda: viewer.canvas.size[0] < tall)
    assert viewer.scene.camera.zoom == pytest.approx(9)


def test_the_plot_does_not_crop_a_tall_movie_as_napari_first_shows_it(user, viewer):
    user.widget()
    viewer.add_image(np.zeros((2, 400, 40)))
    tall = viewer.canvas.size[0]
    viewer.scene.camera.zoom = (tall + 20) / 400  # fitted before the time slider appeared
    user.widget("Mode weights")
    user.until(lambda: viewer.canvas.size[0] < tall - 50)
    assert 400 * viewer.scene.camera.zoom <= viewer.canvas.size[0]


def test_widgets_fit_a_laptop_have_tooltips_and_follow_the_theme(user, viewer, qtbot):
    image, seeds = user.open_blobs()
    image.name, seeds.name = "a long name " * 9, "another " * 12
    user.segment()
    for name in WIDGETS:
        widget = user.workspace.open_widget(name)
        for fold in widget.findChildren(Fold):
            fold.heading.setChecked(True)
        qtbot.wait(20)
        bar = widget.scroll_area.verticalScrollBar().sizeHint().width()
        assert widget.body.minimumSizeHint().width() + bar < widget.sizeHint().width() - 10 <= 390, name
        for kind in (QAbstractSpinBox, QCheckBox, QComboBox, QPushButton, QSlider):
            assert all(control.toolTip() for control in widget.findChildren(kind)), (name, kind)
    assert widget.window().height() <= 768 and widget.window().width() <= 1366
    for theme in ("light", "dark"):
        viewer.theme = theme
        for view in (widget.figure, user.widget("Mode weights").timeline):
            user.drawn(view)
            assert view.image.pixelColor(1, 1).getRgb()[:3] == get_theme(theme).background.as_rgb_tuple()
