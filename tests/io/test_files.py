import pytest

from passerby.io.files import atomic_write


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    (path := tmp_path / "model.bin").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
    with atomic_write(path) as temporary:
        temporary.write_text("new")
    assert path.read_text() == "new" and list(tmp_path.iterdir()) == [path]


def test_a_failure_names_the_file_that_was_asked_for(tmp_path):
    (path := tmp_path / "taken").mkdir()
    with pytest.raises(OSError) as failure, atomic_write(path) as temporary:
        temporary.write_text("new")
    assert failure.value.filename == str(path)
