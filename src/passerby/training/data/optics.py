"""Light and cameras. People and background go through the same steps, or a model would learn the steps."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageFilter

from passerby.arrays import Floats, Pixels
from passerby.resample import CHANNELS, resized, to_bytes
from passerby.simd.jit import kernel
from passerby.simd.lanes import convert, lane, load, maximum, minimum, store
from passerby.training.data.augmentation import Augmentation, log_uniform

_GREY = np.outer([0.299, 0.587, 0.114], np.ones(3))
_CHROMA = np.eye(3) - _GREY
PLAIN_LIGHT = 64  # in a map of light, the level that changes nothing
NOISE_PIXELS = 1 << 18


@cache
def _noise() -> Floats:
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((NOISE_PIXELS, 1)) + 0.6 * rng.standard_normal((NOISE_PIXELS, CHANNELS))
    return noise.astype(np.float32).ravel()


@kernel
def _expose(
    tile: Pixels, mix: Floats, bend: float, light: Pixels, noise: Floats, start: int, grain: Floats
) -> None:
    """Mix the colours and bend the tones as gamma does. Scale by `light`, whose fourth channel is glare."""
    red, green, blue, offset = load(mix, 0, 4), load(mix, 4, 4), load(mix, 8, 4), load(mix, 12, 4)
    exposure, step = load(mix, 16, 4) / PLAIN_LIGHT, int(light.size > CHANNELS)
    for at in range(0, tile.size, CHANNELS):
        pixel = convert(load(tile, at, CHANNELS), np.float32)
        pixel = red * lane(pixel, 0) + green * lane(pixel, 1) + blue * lane(pixel, 2) + offset
        pixel = minimum(maximum(pixel, 0), 255)
        pixel += pixel * (pixel - 255) * (bend / 255)
        lamp = convert(load(light, at * step, CHANNELS), np.float32)
        speck = load(noise, (start + at) & (NOISE_PIXELS * CHANNELS - 1), CHANNELS)
        speck = speck * grain[0] + lane(speck, 0) * grain[1]
        store(tile, at, to_bytes(pixel * lamp * exposure + lane(lamp, 3) + speck))


def _light(shape: tuple[int, int], unevenness: float, tint: float, rng: np.random.Generator) -> Pixels:
    """Pools of light and shade, and at times a lamp's glare."""
    side = int(rng.integers(2, 7))
    logs = rng.normal(0, unevenness, (side, side, 1)) + rng.normal(0, tint, (side, side, CHANNELS))
    coarse = (PLAIN_LIGHT * np.exp(logs)).clip(8, 255).astype(np.uint8)
    coarse[..., 3] = 0
    if rng.random() < unevenness / 2:
        coarse[rng.integers(side), rng.integers(side), 3] = rng.integers(20, 160)
    return resized(coarse, shape)


def relight(tile: Pixels, settings: Augmentation, rng: np.random.Generator) -> None:
    """Change a tile's colours in place, at times to those of night or of a grey camera."""
    strength, night = settings.colour, rng.random() < settings.night
    colourful = rng.random() >= settings.grey * (2 if night else 1)
    saturation, contrast, exposure, *tint = np.exp(
        strength * rng.normal(0, (0.3, 0.2, 0.2, 0.05, 0.05, 0.05))
    )
    chroma = _CHROMA[:, rng.permutation(3)] if rng.random() < 0.12 * strength else _CHROMA
    bend, grain = strength * rng.normal(0, 0.25), rng.exponential(2.5) * (rng.random() < 0.35)
    light = np.array([[[PLAIN_LIGHT] * 3 + [0]]], np.uint8)
    if night:
        level = float(tile[::8, ::8, 1].mean()) + 1  # what is dark already must not turn black
        bend = rng.uniform(-0.3, 0.9 * min(level / 100, 1))
        exposure = min(log_uniform(20, 70, rng) / (level * (1 - 0.4 * bend)), 1)
        contrast = min(contrast, 1)
        saturation *= 0.7
        tint = np.exp(rng.normal(0.08, 0.2) * np.array([1, 0.2, -1.2]) + rng.normal(0, 0.06, 3))
        grain = rng.exponential(2.5)
    if night or rng.random() < 0.15 * strength:
        light = _light(tile.shape[:2], 0.45 if night else 0.25, 0.1 * night * colourful, rng)
        light[..., 3] += np.uint8(rng.integers(16) * night)
    if rng.random() < settings.dim:
        dimming, gain = log_uniform(0.25, 0.7, rng), rng.uniform(1, 3.5)
        exposure *= min(dimming * gain, 1) if not night else max(dimming * gain, 0.5)
        grain = rng.uniform(1, 3.5) * gain

    mix = np.zeros((5, CHANNELS), np.float32)
    mix[:3, :3], mix[3] = (
        contrast * (_GREY + saturation * colourful * chroma),
        (40 if night else 110) * (1 - contrast),
    )
    if rng.random() < settings.inverted:
        mix *= -1
        mix[3] += 255
    mix[4, :3] = exposure * np.array(tint if colourful else 1)
    grains = np.array([grain * colourful, grain * (not colourful)], np.float32)
    _expose(
        tile, mix, min(max(bend, -1.0), 1.0), light, _noise(), CHANNELS * rng.integers(NOISE_PIXELS), grains
    )


def recorded(crop: Pixels, settings: Augmentation, rng: np.random.Generator) -> Pixels:
    """A crop as a camera might store it: smeared or sharpened, and compressed."""
    image = Image.frombuffer("RGBX", crop.shape[1::-1], crop)
    if (chance := rng.random()) < settings.blurred:
        image = image.filter(ImageFilter.BoxBlur((rng.uniform(0, 1.3), rng.uniform(0, 0.6))))
    elif chance < 1.5 * settings.blurred:
        image = image.filter(ImageFilter.SHARPEN)
    if rng.random() < settings.compressed:
        image.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(30, 95)))
        image = Image.open(file)
    return np.frombuffer(image.tobytes("raw", "RGBX"), np.uint8).reshape(crop.shape)
