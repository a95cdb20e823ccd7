from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

from napari_shape_dynamics.evidence import pretrained


@pytest.fixture(scope="module")
def disc():
    """A window whose sides fit none of the attention windows, and the disc in it at a quarter of its size."""
    y, x = np.ogrid[:160, :288]
    mask = np.hypot(y - 60, x - 200) < 36
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 0.2, (160, 288, 3)), (2, 2, 0))
    return (0.3 + 0.4 * mask[..., None] + grain).astype(np.float32), mask[2::4, 2::4]


def test_the_encoder_computes_what_transformers_does(network, disc):
    import torch

    from napari_shape_dynamics.evidence.pretrained.encoder import Encoder
    from napari_shape_dynamics.evidence.pretrained.network import MEAN, STD

    pixels = network.tensor((disc[0] - MEAN) / STD)
    wanted = network.model.get_image_features(pixels.permute(2, 0, 1)[None])
    encoding = network.encode(disc[0])

    def errors(maps):
        pairs = zip(maps, wanted.fpn_hidden_states, strict=True)
        return [float((a.flatten(2).permute(2, 0, 1) - b).norm() / b.norm()) for a, b in pairs]

    assert max(errors(Encoder(network.model)(pixels))) < 1e-3
    assert max(errors(Encoder(network.model, torch.bfloat16)(pixels))) < 0.05
    assert max(errors([*encoding.fine, encoding.coarse])) < 0.1
    assert torch.equal(encoding.positions.flatten(2).permute(2, 0, 1), wanted.fpn_position_encoding[-1])


def test_a_click_finds_its_object_in_a_window_that_is_not_square(network, disc, ious):
    masks = network.decode(network.encode(disc[0]), np.array([[60, 200]]), np.array([1]))
    assert masks.logits.shape == (3, 40, 72) and masks.presence > 0
    assert ious(masks.logits[[masks.quality.argmax()]], disc[1][None]) > 0.9


def test_threads_share_one_network_and_get_the_same_answer(network, disc):
    def encode(_):
        own = pretrained.obtain("on").network
        return own, own.encode(disc[0]).coarse

    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(encode, range(3)))
    assert all(own is network and coarse.equal(found[0][1]) for own, coarse in found)


def test_a_window_of_the_wrong_size_is_refused(network):
    with pytest.raises(ValueError, match="multiples of 32"):
        network.encode(np.zeros((64, 80, 3), np.float32))


def test_8_bit_layers_do_not_overflow_at_the_extremes(network):
    import torch

    from napari_shape_dynamics.evidence.pretrained.int8 import Int8Linear, int8_is_faster

    if not int8_is_faster(network.device):
        pytest.skip("this device runs no 8-bit layers")
    layer = torch.nn.Linear(64, 4).requires_grad_(False)
    layer.weight[:] = torch.tensor([[1.0, 1], [-1, -1], [1, -1], [1, 0]]).repeat(1, 32)
    tokens = torch.tensor([[1.0], [-1], [0]]).expand(3, 64)
    assert torch.allclose(Int8Linear(layer, tokens)(tokens), layer(tokens), atol=0.7)


@pytest.mark.parametrize(
    "cuda, apple, wanted", [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_a_gpu_is_chosen_where_there_is_one(network, monkeypatch, cuda, apple, wanted):
    from napari_shape_dynamics.evidence.pretrained.network import best_device

    monkeypatch.setattr("torch.cuda.is_available", lambda: cuda)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: apple)
    assert best_device().type == wanted
