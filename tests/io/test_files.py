import bz2
import gzip
import lzma
import os
import tracemalloc

import pytest

from shiftlearn.core.atomic import atomic_writer, write_bytes
from shiftlearn.core.errors import InputError
from shiftlearn.io import files
from shiftlearn.io.files import read_bytes, read_document, read_text


def test_a_gzip_bomb_is_refused_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1 << 25)
    member = gzip.compress(bytes(1 << 20))
    for name, content in [("one", gzip.compress(bytes(33 << 20), 1)), ("many", member * 4096)]:
        (tmp_path / name).write_bytes(content)
        tracemalloc.start()
        with pytest.raises(InputError, match="past the limit"):
            read_bytes(tmp_path / name)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1 << 23
    (tmp_path / "fits").write_bytes(member * 32)
    assert read_bytes(tmp_path / "fits") == bytes(1 << 25)


@pytest.mark.parametrize(("packer", "kind"), [(lzma, "xz"), (bz2, "bzip2")])
def test_other_compression_has_the_same_limit(tmp_path, monkeypatch, packer, kind):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1 << 20)
    (path := tmp_path / "packed").write_bytes(member := packer.compress(bytes(1 << 20)))
    assert read_bytes(path) == bytes(1 << 20)
    for content, message in [(member * 2, "past the limit"), (member[:-9], f"damaged {kind}")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_bytes(path)


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1 GiB"):
        read_bytes(tmp_path / "sparse")


def test_unreadable_files(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"text" * 100)[:-9])
    with pytest.raises(InputError, match="damaged gzip"):
        read_bytes(tmp_path / "cut.gz")
    with pytest.raises(InputError, match="Is a directory"):
        read_bytes(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("padding", [0, (1 << 20) - 1])
def test_text_in_each_encoding(tmp_path, encoding, padding):
    (tmp_path / "t").write_bytes(("a" * padding + "é €\r\nb\r").encode(encoding))
    assert read_text(tmp_path / "t")[padding:] == "é €\nb\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "t").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_writer(tmp_path / "t") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    files.write_bytes(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_bytes(pipe, b"rows")
        assert reader.read() == b"rows" and pipe.is_fifo()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 100_000, "not valid JSON"),
        ("[]", "names no format"),
        ('{"format": "shiftlearn-shift", "version": 1}', "is not a rule"),
        ('{"format": "shiftlearn-rule", "version": true}', "damaged"),
        ('{"format": "shiftlearn-rule", "version": 2}', "Upgrade"),
    ],
    ids=lambda text: text[-12:],
)
def test_a_document_of_another_kind(tmp_path, text, message):
    (tmp_path / "t").write_text(text)
    with pytest.raises(InputError, match=message):
        read_document(tmp_path / "t", "rule", 1)
