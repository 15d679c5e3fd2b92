import os

import pytest

from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, read_text, require_new, require_unused, write_atomically


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_reads_alike_with_any_byte_order_mark(tmp_path, encoding):
    (tmp_path / "a").write_bytes("heat: 80  # °C".encode(encoding))
    assert read_text(tmp_path / "a", "profile") == "heat: 80  # °C"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (os.mkdir, "is not a file"),
        (os.mkfifo, "is not a file"),
        (lambda path: path.write_bytes(bytes(MEGABYTE + 1)), "limit of 1 MB"),
        (lambda path: path.write_bytes("a\n°".encode("latin-1")), r"not UTF-8 text \(line 2\)"),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, make, cause):
    make(tmp_path / "a")
    with pytest.raises(Refusal, match=f"The profile .*{cause}"):
        read_text(tmp_path / "a", "profile")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("run.mcap", "report run.mcap"),
        ("bag/run_0.db3", "replay bag"),
        ("run.csv", "identify run.csv"),
        ("run.npz", "report run.npz"),
        ("walk.onnx", "eval walk.onnx"),
        ("walk.pt", "import walk.pt --contract go2_robot_lab -o out.onnx"),
        ("dog.yaml", "report run.csv --robot dog.yaml"),
        ("dog.urdf", "robot init dog.urdf"),
    ],
)
@pytest.mark.parametrize("tool", ["Git LFS", "git-annex", "git-annex, locked"])
def test_a_pointer_is_named_wherever_a_file_is_read(
    tmp_path, monkeypatch, capfd, name, command, tool
):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    key = f"SHA256E-s9000--{'0f' * 32}{path.suffix}"
    if tool == "Git LFS":
        path.write_text(
            f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0f' * 32}\nsize 9000\n"
        )
    elif tool == "git-annex":
        path.write_text(f"/annex/objects/{key}\n")
    else:
        path.symlink_to(f"../.git/annex/objects/Xq/7k/{key}/{key}")
    assert main(command.split()) == 2
    assert f"{name} is a {tool.partition(',')[0]} pointer" in capfd.readouterr().err


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    path = tmp_path / "new" / "a"
    write_atomically(path, "old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refusal, match="No space left"):
        write_atomically(path, b"new")
    assert [(p.name, p.read_text()) for p in path.parent.iterdir()] == [("a", "old")]


def test_an_output_file_is_replaced_only_by_force_and_an_input_never(tmp_path):
    path = tmp_path / "a"
    require_new(path, force=False)
    path.touch()
    require_new(path, force=True)
    with pytest.raises(Refusal, match="--force"):
        require_new(path, force=False)
    (tmp_path / "link").symlink_to(path)
    with pytest.raises(Refusal, match="is an input"):
        require_new(tmp_path / "link", force=True, inputs=[path])


def test_an_output_folder_is_new_or_empty(tmp_path):
    require_unused(tmp_path, "folder")
    require_unused(tmp_path / "a" / "b", "folder")
    (tmp_path / "a").touch()
    for taken in (tmp_path, tmp_path / "a", tmp_path / "a" / "b"):
        with pytest.raises(Refusal, match="Name a"):
            require_unused(taken, "folder")
