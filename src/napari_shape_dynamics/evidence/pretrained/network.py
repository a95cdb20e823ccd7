"""SAM 2.1 (Ravi et al., 2024), loaded once for the process, on windows of any size.

Only `obtain` imports this module, because it imports torch.
"""

import threading
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import torch
from transformers import Sam2VideoConfig, Sam2VideoModel
from transformers.utils import logging

from .encoder import Encoder
from .int8 import int8_is_faster
from .weights import NetworkUnavailable, Weights

STRIDE = 32  # a window's height and width are multiples of this
# ImageNet's, to which the network's input is standardised.
MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
# The kinds of point in a prompt.
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = range(4)

_lock = threading.Lock()
_loaded: "Network | None" = None


@dataclass(frozen=True, eq=False)
class Encoding:
    """What the image encoder makes of a window of H by W pixels. All is float32, on the network's device.

    Attributes
    ----------
    fine : two tensors
        (1, 32, H/4, W/4) and (1, 64, H/8, W/8): the mask decoder's `high_resolution_features`.
    coarse : (1, 256, H/16, W/16) tensor
        What memory attention and the memory encoder take. `no_memory_embedding` is not added.
    positions, decoder_positions : (1, 256, H/16, W/16) tensors
        The positions of `coarse` as memory attention wants them, and as the mask decoder does.
    """

    fine: tuple[torch.Tensor, torch.Tensor]
    coarse: torch.Tensor
    positions: torch.Tensor
    decoder_positions: torch.Tensor

    @property
    def shape(self) -> tuple[int, int]:
        """(H, W)."""
        return 16 * self.coarse.shape[2], 16 * self.coarse.shape[3]


@dataclass(frozen=True, eq=False)
class Masks:
    """The mask decoder's answer: three candidates, or one.

    Attributes
    ----------
    logits : (N, H/4, W/4) np.ndarray
        Log-odds that each pixel is the object.
    quality : (N,) np.ndarray
        The IoU that the network expects of each.
    tokens : (N, 256) tensor
        What `object_pointer_proj` makes an object pointer from.
    presence : float
        Log-odds that the object is in the window at all.
    """

    logits: np.ndarray
    quality: np.ndarray
    tokens: torch.Tensor
    presence: float


class Network:
    """The network on the best device. It keeps nothing from call to call, so threads may share it.

    Attributes
    ----------
    model : Sam2VideoModel
        In float32. Call its parts under `torch.inference_mode`, and change nothing in it.
    """

    def __init__(self, weights: Weights, *, int8: bool = True) -> None:
        self.weights, self.device = weights, best_device()
        self.model = _load(weights).to(self.device)
        self._encoder = Encoder(
            self.model, torch.bfloat16 if bfloat16_is_faster(self.device) else torch.float32
        )
        if int8 and int8_is_faster(self.device):
            self._encoder.quantise(self.tensor((dead_leaves() - MEAN) / STD))
        self._positions = lru_cache(16)(self._make_positions)

    @torch.inference_mode()
    def encode(self, window: np.ndarray) -> Encoding:
        """Runs the image encoder on (H, W, 3) colours from 0 to 1. H and W are multiples of `STRIDE`."""
        if window.shape[2:] != (3,) or any(n % STRIDE or not n for n in window.shape[:2]):
            raise ValueError(f"A window is (H, W, 3) with sides in multiples of {STRIDE}, not {window.shape}")
        quarter, eighth, coarse = self._encoder(self.tensor((window - MEAN) / STD))
        return Encoding((quarter, eighth), coarse, *self._positions(*coarse.shape[2:]))

    @torch.inference_mode()
    def decode(
        self,
        encoding: Encoding,
        points: np.ndarray | None = None,
        kinds: np.ndarray | None = None,
        mask: np.ndarray | None = None,
        *,
        several: bool = True,
        conditioned: torch.Tensor | None = None,
    ) -> Masks:
        """Runs the prompt encoder and the mask decoder.

        Parameters
        ----------
        points, kinds : (N, 2) and (N,) arrays, optional
            (y, x) in the window, whose first pixel is centred on (0, 0), and for each of them `INSIDE`,
            `OUTSIDE` or a corner of a box. The corners come first.
        mask : (H/4, W/4) array, optional
            Log-odds of an outline to start from.
        several : bool
            Whether to give three candidates, for a prompt that may mean a part or the whole, or one.
        conditioned : tensor, optional
            `encoding.coarse` after memory attention. Without it, the window is taken as a first frame.
        """
        model, prompter = self.model, self.model.prompt_encoder
        if points is None or kinds is None or not len(points):
            points, kinds = np.zeros((1, 2)), np.array([-1])  # the kind that stands for no point
        # The prompt encoder takes (x, y) in a square of the size that it was trained on.
        square = (np.asarray(points) + 0.5) / encoding.shape * prompter.input_image_size - 0.5
        sparse, dense = prompter(
            self.tensor(square[:, ::-1])[None, None],
            self.tensor(kinds).long()[None, None],
            None,
            None if mask is None else self.tensor(mask)[None, None],
        )
        if conditioned is None:
            conditioned = encoding.coarse + model.no_memory_embedding.reshape(1, -1, 1, 1)
        logits, quality, tokens, presence = model.mask_decoder(
            image_embeddings=conditioned,
            image_positional_embeddings=encoding.decoder_positions,
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense[..., :1, :1] if mask is None else dense,
            multimask_output=several,
            high_resolution_features=list(encoding.fine),
        )
        return Masks(logits[0, 0].cpu().numpy(), quality[0, 0].cpu().numpy(), tokens[0, 0], presence.item())

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        """`values` in float32 on the network's device."""
        return torch.from_numpy(np.array(values, np.float32, order="C")).to(self.device)

    def _make_positions(self, rows: int, columns: int) -> tuple[torch.Tensor, torch.Tensor]:
        sine = self.model.vision_encoder.neck.position_encoding
        y, x = np.meshgrid(
            (np.arange(rows) + 0.5) / rows, (np.arange(columns) + 0.5) / columns, indexing="ij"
        )
        fourier = self.model.shared_image_embedding(self.tensor(np.stack([x, y], axis=-1)))
        return sine(torch.Size((1, 1, rows, columns)), self.device, torch.float32), fourier.permute(2, 0, 1)[
            None
        ]


def shared_network(weights: Weights) -> Network:
    """The one copy of the network. It is loaded again only for other weights."""
    global _loaded
    with _lock:
        if _loaded is None or _loaded.weights.sha256 != weights.sha256:
            _loaded = Network(weights)
        return _loaded


def best_device() -> torch.device:
    """CUDA, else Apple's GPU, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def bfloat16_is_faster(device: torch.device) -> bool:
    """True for a CPU with instructions for bfloat16. Others emulate it, several times slower than float32."""
    return device.type == "cpu" and any(map(torch.cpu.get_capabilities().get, ("amx_bf16", "avx512_bf16")))


def dead_leaves(side: int = 224) -> np.ndarray:
    """Overlapping discs of all sizes: the "dead leaves" model, which has the statistics of a photograph."""
    rng, card = np.random.default_rng(0), np.full((side, side, 3), 0.5, np.float32)
    for radius in 4 / np.sqrt(np.linspace(0.003, 1, 300)):
        colour = 0.8 * rng.random() + 0.2 * rng.random(3)
        cv2.circle(card, rng.integers(0, side, 2).tolist(), int(radius), colour.tolist(), -1)
    return cv2.GaussianBlur(card, (0, 0), 1) + rng.normal(0, 0.02, (side, side, 1))


def _load(weights: Weights) -> Sam2VideoModel:
    shows_bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.set_verbosity_error()  # the published config has an old name, which users can do nothing about
    logging.disable_progress_bar()
    try:
        config = Sam2VideoConfig.from_pretrained(weights.folder, local_files_only=True)
        model, report = Sam2VideoModel.from_pretrained(
            weights.folder,
            config=config,
            dtype=torch.float32,
            local_files_only=True,
            use_safetensors=True,
            output_loading_info=True,
        )
        if missing := report["missing_keys"]:
            raise ValueError(f"{len(missing)} of its tensors are missing")
    except Exception as error:  # json, safetensors and transformers each raise their own
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
        raise NetworkUnavailable(
            f"The files in {str(weights.folder)!r} are damaged, or are not SAM 2's weights for video: "
            f"{reason}. Delete them and fetch them again, or set pretrained to off."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if shows_bars:
            logging.enable_progress_bar()
    return model.eval().requires_grad_(False)
