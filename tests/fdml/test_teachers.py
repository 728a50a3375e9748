import numpy as np
import pytest
from PIL import Image
from pyriemann.tangentspace import TangentSpace
from safetensors.numpy import save_file
from scipy.io import savemat
from scipy.signal import correlate

from passerby import PasserbyError
from passerby.covariance import region_covariances
from passerby.fdml.teachers import SketchTokens, hog_luv, tangent_covariances, vgg, vgg16_fc7
from passerby.fdml.teachers.channels import channel_maps

WINDOWS = np.random.default_rng(0).integers(0, 256, (12, 64, 32, 4), dtype=np.uint8)


def as_window(grey):
    return np.repeat(np.uint8(grey)[None, ..., None], 3, axis=3)


def test_colours_are_cie_luv():
    cv2 = pytest.importorskip("cv2")
    expected = cv2.cvtColor(WINDOWS[0, ..., :3] / np.float32(255), cv2.COLOR_LRGB2Luv) / 100
    np.testing.assert_allclose(channel_maps(WINDOWS[:1], 1)[0, :3].transpose(1, 2, 0), expected, atol=0.005)


@pytest.mark.parametrize(("degrees", "bins"), [(0, [0]), (90, [3]), (240, [2]), (45, [1, 2]), (165, [0, 5])])
def test_a_ramp_falls_in_its_orientation_bins(degrees, bins):
    row, column = np.mgrid[-8:8, -8:8]
    ramp = 150 + 8 * (column * np.cos(np.radians(degrees)) + row * np.sin(np.radians(degrees)))
    magnitude, *orientations = channel_maps(as_window(ramp))[0, 3:, 1, 1]
    np.testing.assert_allclose(orientations / magnitude, np.isin(range(6), bins) / len(bins), atol=0.06)


def test_cells_are_means_of_pixels_at_any_size():
    odd = WINDOWS[:, :23, :11]
    expected = channel_maps(odd, 1, normalise=False)[..., :21, :9].reshape(12, 10, 7, 3, 3, 3).mean((3, 5))
    np.testing.assert_allclose(channel_maps(odd, 3, normalise=False), expected, atol=1e-6)
    assert hog_luv(odd[:0], 3).shape == (0, 210)


def test_tangent_features_are_pyriemanns():
    whole_top = region_covariances(WINDOWS, np.array([[0, 0, 32, 32]]), normalise=True, ridge=1e-3)[:, 0]
    expected = TangentSpace().fit(whole_top[:5]).transform(whole_top)
    features = tangent_covariances(WINDOWS, WINDOWS[:5])
    assert features.shape == (12, 129 * 36)
    np.testing.assert_allclose(features[:, :36], expected, atol=1e-4)


@pytest.fixture(scope="module")
def narrow_vgg(tmp_path_factory):
    """Random weights in VGG16's layout, four channels wide."""
    random, tensors = np.random.default_rng(0), {}
    shapes = {f"features.{n}": (4, 4 if n else 3, 3, 3) for block in vgg.BLOCKS for n in block}
    for name, shape in (shapes | {"pre_logits.fc1": (16, 4, 7, 7), "pre_logits.fc2": (16, 16, 1, 1)}).items():
        tensors[f"{name}.weight"] = np.float32(random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape))
        tensors[f"{name}.bias"] = np.float32(random.normal(0.1, 0.1, shape[0]))
    path = tmp_path_factory.mktemp("vgg") / "model.safetensors"
    save_file(tensors, path)
    return path, tensors


def test_vgg_matches_a_plain_forward_pass(narrow_vgg):
    path, tensors = narrow_vgg
    window = np.random.default_rng(1).integers(0, 256, (131, 70, 3), dtype=np.uint8)

    def layer(name, maps):
        outputs = [correlate(maps, kernel, "valid")[0] for kernel in tensors[f"{name}.weight"]]
        return np.maximum(outputs + tensors[f"{name}.bias"][:, None, None], 0)

    maps = ((window / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    for block in vgg.BLOCKS:
        for number in block:
            maps = layer(f"features.{number}", np.pad(maps, [(0, 0), (1, 1), (1, 1)]))
        rows, columns = maps.shape[1] // 2, maps.shape[2] // 2
        maps = maps[:, : 2 * rows, : 2 * columns].reshape(4, rows, 2, columns, 2).max(axis=(2, 4))
    down, across = ([slice(i * size // 7, -(-(i + 1) * size // 7)) for i in range(7)] for size in (4, 2))
    pooled = np.array([[maps[:, r, c].mean(axis=(1, 2)) for c in across] for r in down]).transpose(2, 0, 1)
    expected = layer("pre_logits.fc2", layer("pre_logits.fc1", pooled)).ravel()
    assert expected.any()
    np.testing.assert_allclose(vgg16_fc7(window[None], path)[0], expected, rtol=1e-3, atol=1e-5)


def test_vgg_says_when_its_weights_are_unusable(tmp_path, monkeypatch):
    (tmp_path / "bad").write_text("not weights")
    with pytest.raises(PasserbyError, match="does not hold the weights"):
        vgg16_fc7(WINDOWS, tmp_path / "bad")

    def offline(*_):
        raise FileNotFoundError

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "hf_hub_download", offline)
    with pytest.raises(PasserbyError, match="cannot fetch"):
        vgg16_fc7(WINDOWS)


@pytest.fixture(scope="module")
def drawings(tmp_path_factory):
    """BSDS500's layout, with one upright and one level edge."""
    folder = tmp_path_factory.mktemp("bsds")
    for part in ("images/train", "groundTruth/train"):
        (folder / part).mkdir(parents=True)
    for name, across in zip("ab", np.mgrid[:120, :120], strict=True):
        Image.fromarray(np.uint8(np.where(across < 60, 40, 200))).save(folder / f"images/train/{name}.jpg")
        people = np.array([[{"Boundaries": np.uint8(across == 60)}]])
        savemat(folder / f"groundTruth/train/{name}.mat", {"groundTruth": people})
    return folder


@pytest.fixture(scope="module")
def tokens(drawings):
    return SketchTokens.fit(drawings, tokens=2, patches=160, trees=10)


def test_tokens_find_edges_and_tell_their_directions_apart(tokens):
    step = as_window(np.tile(np.where(np.arange(64) < 34, 40, 200), (64, 1)))
    upright, level = tokens.maps(step)[0, 8], tokens.maps(step.swapaxes(1, 2))[0, :, 8]
    assert upright[:, 0].argmin() == level[:, 0].argmin() == 8
    assert {upright[8].argmax(), level[8].argmax()} == {1, 2}
    assert upright[0, 0] > 0.9


def test_tokens_need_drawings(tmp_path):
    with pytest.raises(PasserbyError, match="unpack BSDS500"):
        SketchTokens.fit(tmp_path)


@pytest.fixture(params=["hog_luv", "tangent", "vgg", "tokens"])
def teacher(request, narrow_vgg, tokens):
    return {
        "hog_luv": hog_luv,
        "tangent": lambda windows: tangent_covariances(windows, WINDOWS),
        "vgg": lambda windows: vgg16_fc7(windows, narrow_vgg[0]),
        "tokens": tokens,
    }[request.param]


def test_a_window_is_described_alone_and_without_its_fourth_channel(teacher):
    features = teacher(WINDOWS)
    assert features.dtype == np.float32 and len(features) == 12
    np.testing.assert_allclose(teacher(WINDOWS[3:4, ..., :3])[0], features[3], atol=1e-4)
    assert np.isfinite(teacher(np.zeros_like(WINDOWS[:1]))).all()
    assert teacher(WINDOWS[:0]).shape == (0, features.shape[1])


@pytest.mark.parametrize("windows", [WINDOWS / 255, WINDOWS[0], WINDOWS[:, :2]])
def test_teachers_refuse_other_arrays(teacher, windows):
    with pytest.raises(PasserbyError, match="windows must be"):
        teacher(windows)
