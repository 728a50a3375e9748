"""The fc7 layer of VGG16 (Simonyan and Zisserman, 2014), in NumPy."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors import SafetensorError
from safetensors.numpy import load_file

from passerby.arrays import Floats, Pixels
from passerby.errors import PasserbyError, import_extra
from passerby.fdml.teachers.windows import checked_windows

REPOSITORY = "timm/vgg16.tv_in1k"
# The convolutions' numbers in the weights file. Each block ends in a max-pool.
BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
_DENSE = ("pre_logits.fc1", "pre_logits.fc2")
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_BATCH_PIXELS = 1 << 17  # unfolding the second layer takes 2.3 kB a pixel


def vgg16_fc7(windows: Pixels, weights: str | Path | None = None) -> Floats:
    """The second dense layer's activations, as float32 (n, 4096).

    Windows keep their size, and the last feature map is pooled to the 7x7 that the dense layers expect.
    `weights` is a copy of timm's model.safetensors; by default Hugging Face fetches and keeps it (550 MB).
    """
    windows = checked_windows(windows, 2 ** len(BLOCKS))
    layers = _read(_download() if weights is None else weights)
    out = np.empty((len(windows), len(layers[_DENSE[-1]][1])), np.float32)
    step = max(1, _BATCH_PIXELS // (windows.shape[1] * windows.shape[2]))
    for start in range(0, len(windows), step):
        out[start : start + step] = _forward(windows[start : start + step], layers)
    return out


def _download() -> str:
    hub = import_extra("huggingface_hub", "train", "The VGG16 teacher")
    try:
        return hub.hf_hub_download(REPOSITORY, "model.safetensors")
    except OSError as error:
        raise PasserbyError(
            f"cannot fetch {REPOSITORY} from Hugging Face: pass a copy of its model.safetensors as `weights`"
        ) from error


def _read(path: str | Path) -> dict[str, tuple[Floats, Floats]]:
    """Each layer's weights, as (outputs, rows x columns x inputs), and its bias."""
    layers = {}
    try:
        tensors = load_file(path)
        for name in (*(f"features.{number}" for block in BLOCKS for number in block), *_DENSE):
            weight = tensors.pop(f"{name}.weight")
            layers[name] = weight.transpose(0, 2, 3, 1).reshape(len(weight), -1), tensors[f"{name}.bias"]
    except (OSError, SafetensorError, KeyError) as error:
        raise PasserbyError(f"{path} does not hold the weights of {REPOSITORY}: {error}") from error
    return layers


def _forward(windows: Pixels, layers: Mapping[str, tuple[Floats, Floats]]) -> Floats:
    def activate(name: str, inputs: Floats) -> Floats:
        weight, bias = layers[name]
        outputs = inputs.reshape(-1, weight.shape[1]) @ weight.T
        outputs += bias
        return np.maximum(outputs, 0, out=outputs)

    maps = (windows[..., :3] / np.float32(255) - _MEAN) / _DEVIATION
    for block in BLOCKS:
        count, rows, columns, _ = maps.shape
        for number in block:
            patches = sliding_window_view(np.pad(maps, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
            maps = activate(f"features.{number}", np.moveaxis(patches, 3, 5)).reshape(
                count, rows, columns, -1
            )
        maps = np.maximum(maps[:, :-1:2], maps[:, 1::2])
        maps = np.maximum(maps[:, :, :-1:2], maps[:, :, 1::2])
    down, across = _pooling(maps.shape[1]), _pooling(maps.shape[2])
    pooled = np.einsum("ir,jc,nrck->nijk", down, across, maps, optimize=True)
    return activate(_DENSE[1], activate(_DENSE[0], pooled))


def _pooling(size: int, cells: int = 7) -> Floats:
    """Adaptive average pooling as a (cells, size) matrix: a cell averages the positions that it touches."""
    cell, position = np.ogrid[:cells, :size]
    touched = ((position + 1) * cells > cell * size) & (position * cells < (cell + 1) * size)
    return (touched / touched.sum(axis=1, keepdims=True)).astype(np.float32)
