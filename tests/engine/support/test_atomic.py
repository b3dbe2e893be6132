import os

from cercano.support.atomic import open_atomically


def test_a_file_is_synced_whole_before_it_replaces_the_old_one(tmp_path, monkeypatch):
    path, synced = tmp_path / "file", []
    path.write_text("old")
    path.chmod(0o600)
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd), path.read_text())))
    with open_atomically(path) as file:
        file.write(b"newer")
    assert [(draft.st_size, text) for draft, text in synced] == [(5, "old")]
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("newer", 0o600)
