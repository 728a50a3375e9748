import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "PASSERBY_DATA" not in os.environ:
        pytest.skip("PASSERBY_DATA is not set")
    return Path(os.environ["PASSERBY_DATA"])


@pytest.fixture(scope="session")
def picture():
    """The sample picture, read-only."""
    from passerby import sample
    from passerby.io.images import as_rgb
    from passerby.resample import frozen

    return frozen(as_rgb(sample.PICTURE))


@pytest.fixture(scope="session")
def clip():
    """The sample clip's frames."""
    from passerby import sample
    from passerby.io.video import read_frames

    return [frame.image for frame in read_frames(sample.CLIP)]


@pytest.fixture
def film(tmp_path):
    """Writes frames as a lossless video, and returns its path."""
    import av

    def write(frames, name="film.mkv"):
        with av.open(tmp_path / name, "w") as file:
            stream = file.add_stream(
                "ffv1", rate=10, width=frames[0].shape[1], height=frames[0].shape[0], pix_fmt="bgr0"
            )
            for pixels in frames:
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            file.mux(stream.encode())
        return tmp_path / name

    return write
