import numpy as np
import pytest

from napari_shape_dynamics.data.patch import Patch
from napari_shape_dynamics.evidence.pretrained.window import Candidate, Placement
from napari_shape_dynamics.shapes.binning import Binning, Frame


def test_attention_is_that_of_transformers(network, monkeypatch):
    import torch

    from napari_shape_dynamics.evidence.pretrained import memory
    from napari_shape_dynamics.evidence.pretrained.attention import Attention, shared_attention

    monkeypatch.setattr(memory, "THINNING", 1)
    rng, model, mask = np.random.default_rng(0), network.model, np.zeros((64, 96), bool)
    mask[20:40, 30:70] = True
    before, now = (network.encode(rng.random((64, 96, 3), np.float32)) for _ in range(2))
    kept, pointer = memory.memorise(network, before, mask), memory.pointer_of_mask(network, before, mask)
    ours, fast = (
        attend(now, [(1, kept)], [(3, pointer)])
        for attend in (Attention(network, False), shared_attention(network))
    )
    assert (fast - ours).norm() < 0.1 * ours.norm()

    rows, columns = np.indices((4, 6)).reshape(2, -1)
    places = network.tensor(np.stack([columns, rows], axis=1))
    monkeypatch.setattr(model.memory_attention, "position_ids", places)
    with torch.inference_mode():
        tokens, ages = model._process_object_pointers([3], [pointer[None]], 16, 1, 256, network.device)
        theirs = model.memory_attention(
            now.coarse.flatten(2).permute(2, 0, 1),
            torch.cat([kept.features[:, None], tokens]),
            now.positions.flatten(2).permute(2, 0, 1),
            torch.cat([kept.positions[:, None] + model.memory_temporal_positional_encoding[0], ages]),
            len(tokens),
        )
    assert torch.allclose(ours[0].flatten(1).T, theirs.reshape(24, 256), atol=1e-3)


@pytest.mark.parametrize("side", [1, 3])
@pytest.mark.parametrize("corner", [(0, 0), (40, 90), (80, 170)])
def test_a_window_holds_its_object_and_maps_it_back_in_place(side, corner):
    pixels = np.zeros((1, 101, 200), np.float32)
    pixels[0, corner[0] : corner[0] + 21, corner[1] : corner[1] + 30] = 1
    binning = Binning(side, (101, 200))
    patch = binning.patch(Patch.around(pixels[0] > 0))
    window = Placement.of(patch).window(binning)
    seen = window.picture(Frame(pixels, binning, 0))[..., 0] - 0.5
    found = Candidate(window.box, window.to_bins(seen.reshape(len(seen) // 4, 4, -1, 4).mean((1, 3))), 1.0)
    assert found.patch.iou(patch) > 0.97 and not found.cut_short(binning.shape)
