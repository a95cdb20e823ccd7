import gc
import subprocess
import sys
import threading

import pytest
from qtpy.QtCore import QTimer

import napari_shape_dynamics as nsd
from napari_shape_dynamics.plugin.tasks import short_turns, wait_for


def test_the_viewer_responds_while_a_hook_waits(qapp):
    responded = threading.Event()
    QTimer.singleShot(0, responded.set)
    assert wait_for(lambda: responded.wait(60))
    with pytest.raises(ZeroDivisionError):
        wait_for(lambda: 1 / 0)


def test_cancel_ends_a_fit_in_its_thread(user, blobs):
    widget, cancelled, fitted = user.widget(), threading.Event(), []
    widget.start("Fitting", lambda: cancelled.wait() and fitted.append(nsd.fit(blobs.truth)), print)
    widget.cancel()
    cancelled.set()
    user.until(lambda: all(thread.name != "shape-dynamics" for thread in threading.enumerate()))
    assert not fitted


def test_a_worker_leaves_the_interpreter_as_it_found_it(user):
    def collector():
        return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()

    before = sys.getswitchinterval()
    with short_turns():
        assert sys.getswitchinterval() < before
    assert sys.getswitchinterval() == before
    assert collector() == wait_for(collector)


def test_opening_a_widget_loads_no_slow_library():
    """They take seconds, which have to be spent in a worker."""
    code = (
        "import sys\n"
        "from napari_shape_dynamics.plugin import explore_widget, fit_widget, samples, segment_widget\n"
        "from napari_shape_dynamics.plugin import weights_widget\n"
        "slow = {'av', 'cv2', 'matplotlib', 'napari_shape_dynamics.tracking', 'zarr'}\n"
        "sys.exit(', '.join(slow & sys.modules.keys()) or None)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""
