"""No write loses anything."""

import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.cli import main
from hdgp_core.storage.files import locked, write_atomically, write_keeping_old

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def elsewhere(work):
    """As another process would: a lock is reentrant only for its own thread."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def line(X):
    return X[:, 0]


@pytest.mark.parametrize(
    ("step", "code", "message"),
    [("os.fsync", errno.ENOSPC, "No space"), ("os.replace", errno.EBUSY, "another program")],
)
def test_a_failed_write_leaves_the_old_file_and_no_litter(step, code, message, folder, monkeypatch):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    write_atomically("run", b"old")
    monkeypatch.setattr(step, fail)
    with pytest.raises(hd.InputError, match=message):
        write_atomically("run", b"new")
    assert contents(folder) == {"run": b"old"}


def test_the_bytes_reach_the_system_before_it_is_asked_to_sync(monkeypatch):
    sizes = []
    monkeypatch.setattr("os.fsync", lambda descriptor: sizes.append(os.fstat(descriptor).st_size))
    write_atomically("run", b"short")
    assert sizes == [5]


@posix
def test_a_file_keeps_its_mode_and_a_link_stays_a_link():
    private, link = Path("private"), Path("link")
    private.write_bytes(b"old")
    private.chmod(0o600)
    link.symlink_to(private)
    write_atomically(link, b"new")
    assert link.is_symlink() and private.read_bytes() == b"new"
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_each_replaced_content_is_kept_once(folder):
    write_keeping_old("a.csv", b"1")
    write_keeping_old("a.csv", b"1")
    for content, backup in ((b"2", "backup-1"), (b"1", "backup-2"), (b"3", "backup-1")):
        with pytest.warns(UserWarning, match=backup):
            write_keeping_old("a.csv", content)
    assert contents(folder) == {"a.csv": b"3", "a.backup-1.csv": b"1", "a.backup-2.csv": b"2"}


def test_results_typed_into_the_suggestions_outlive_a_rerun(runs, capsys):
    runs.head(12).to_csv("runs.csv", index=False)
    Path("next.csv").write_bytes(typed := runs.head(14).to_csv(index=False).encode())
    assert main(["suggest", "runs.csv", "--count", "1", "--out", "next.csv"]) == 0
    assert Path("next.backup-1.csv").read_bytes() == typed
    assert "kept in next.backup-1.csv" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "suggest runs.csv --candidates new.csv --out new.csv",
        "suggest runs.csv --out ./runs.csv",
        "fit runs.csv --predict new.csv --out new.csv",
        "fit runs.csv --predict new.csv --out new.csv --report r.html",
        "fit runs.csv --script same --report same",
        "predict fit.json new.csv --out new.csv",
    ],
)
def test_an_output_that_is_also_an_input_is_refused_before_any_work(command, runs, folder, capsys):
    for name in ("runs.csv", "new.csv"):
        runs.to_csv(name, index=False)
    before = contents(folder)
    assert main(command.split()) == 2
    assert "would replace" in capsys.readouterr().err and contents(folder) == before


@pytest.mark.parametrize("seed", [0, 1])
def test_a_fresh_study_keeps_the_one_that_was_in_its_file(seed, folder):
    hd.Study([(0, 1)]).optimize(line, 4, "study.json")
    with pytest.warns(UserWarning, match="study.backup-1.json") as caught:
        hd.Study([(0, 1)], seed=seed).optimize(line, 2, "study.json")
    assert len(caught) == 1
    assert {name: len(hd.Study.load(name).y) for name in contents(folder)} == {
        "study.json": 2,
        "study.backup-1.json": 4,
    }


@pytest.mark.filterwarnings("error")
def test_a_resumed_study_makes_no_backup(folder):
    hd.Study([(0, 1)]).optimize(line, 2, "study.json")
    hd.Study.load("study.json").optimize(line, 4, "study.json")
    assert list(contents(folder)) == ["study.json"]


def test_two_studies_from_one_file_merge_their_results():
    hd.Study([(0, 1)]).optimize(line, 2, "study.json")
    first, second = hd.Study.load("study.json"), hd.Study.load("study.json")
    first.tell([[0.25], [0.5]], [7, np.nan])
    second.tell([[0.75]], [8])
    first.save("study.json")
    with pytest.warns(UserWarning, match="added 2 result"):
        second.save("study.json")
    np.testing.assert_array_equal(hd.Study.load("study.json").y[2:], [8, 7, np.nan])


def test_a_file_that_is_being_written_is_refused_to_others(folder, capsys):
    Path("plan.toml").write_text('problems = ["forrester"]\narms = ["random"]')
    with locked("out.json"):
        with pytest.raises(hd.InputError, match="Another run"):
            elsewhere(lambda: hd.Study([(0, 1)]).optimize(line, 2, "out.json"))
        for command in (["sweep", "plan.toml"], ["optimize"]):
            assert elsewhere(lambda: main([*command, "--out", "out.json"])) == 2  # noqa: B023
            assert "Another run" in capsys.readouterr().err
    assert list(contents(folder)) == ["plan.toml"]


def test_a_backup_that_fails_leaves_no_part_of_itself(folder, monkeypatch):
    def fill_the_disk(_, copy):
        Path(copy).write_bytes(b"o")
        raise OSError(errno.ENOSPC, "No space left")

    write_atomically("a.csv", b"old")
    monkeypatch.setattr("shutil.copy2", fill_the_disk)
    with pytest.raises(hd.InputError, match="No space"):
        write_keeping_old("a.csv", b"new")
    assert contents(folder) == {"a.csv": b"old"}


def test_a_file_that_is_held_for_a_moment_is_still_replaced(folder, monkeypatch):
    replace, refusals = os.replace, [PermissionError(errno.EACCES, "Access is denied")] * 2

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr("os.replace", as_on_windows)
    write_atomically("run", b"new")
    assert contents(folder) == {"run": b"new"}


@pytest.mark.parametrize("output", ["--report slide.png", "--save fit.xlsx", "--out rows.xls"])
def test_an_output_is_never_written_under_another_formats_name(output, folder, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "runs.csv", *output.split()])
    assert "Name it" in capsys.readouterr().err and not contents(folder)


@pytest.mark.parametrize("name", ["self", "frame"])
def test_a_target_may_have_the_name_of_an_argument(name, runs):
    runs[:16].rename(columns={"yield": name}).to_csv("runs.csv", index=False)
    assert main(["suggest", "runs.csv", "--target", name, "--count", "1", "--out", "next.csv"]) == 0
    assert hd.read_table("next.csv").frame[name].isna().sum() == 1
