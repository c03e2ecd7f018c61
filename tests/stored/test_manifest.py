"""The manifest is what `sha256sum` writes."""

import os
import shutil
import subprocess

import pytest

from reporter.record.manifest import checksums, hash_files


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_any_name_is_written_as_sha256sum_writes_it(tmp_path):
    names = sorted(["MLmodel", "data/đã xem.bin", "back\\slash", "two\nlines", " lead", ".hidden", "linked/đã xem.bin"])
    (tmp_path / "data").mkdir()
    (tmp_path / "linked").symlink_to("data")
    for name in names:
        (tmp_path / name).write_text(name)
    assert checksums(hash_files(tmp_path)) == subprocess.check_output(["sha256sum", *names], cwd=tmp_path)


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "model.pkl")
    with pytest.raises(OSError, match="not an ordinary file"):
        hash_files(tmp_path)
