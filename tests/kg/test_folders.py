import os
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from kgseg.kg.storage import folders
from kgseg.kg.storage.folders import check_format, claimed, replacing
from kgseg.ontology.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def write(folder, text, names=("a.tif", "graph/b")):
    with replacing(folder, "run", 1) as fresh:
        for name in names:
            (fresh / name).parent.mkdir(exist_ok=True)
            (fresh / name).write_text(text)


def texts(folder):
    return {(folder / name).read_text() for name in ("a.tif", "graph/b")}


def finishes(work, step):
    """Do the work in a child that dies, with no cleaning up, just before that step of changing a folder."""
    if not (child := os.fork()):
        steps = count()
        calls = ("os.mkdir", "os.link", "os.chmod", "os.rename", "os.remove", "os.rmdir")
        sys.addaudithook(lambda event, _: event.startswith(calls) and next(steps) == step and os._exit(9))
        try:
            work()
        finally:
            os._exit(bool(sys.exception()))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_kill_at_any_step_leaves_the_old_folder_or_the_new(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(folders, "exchange", lambda one, other: False)
    folder, seen = tmp_path / "run", set()
    write(folder, "old")
    (folder / "notes.txt").write_text("mine")
    for step in count():
        if finishes(lambda: write(folder, "new"), step):
            break
        assert folder.exists() or not can_exchange
        check_format(folder, "run", 1)
        seen.add(" and ".join(texts(folder)))
        assert (folder / "notes.txt").read_text() == "mine"
        write(folder, "old")
        assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert seen == {"old", "new"}


def test_of_many_writers_only_one_is_ever_at_work(tmp_path):
    folder, at_work, most = tmp_path / "run", [], []

    def attempt(number):
        try:
            with claimed(folder, "run"):
                at_work.append(number)
                write(folder, str(number))
                most.append((len(at_work), texts(folder) == {str(number)}))
                at_work.remove(number)
        except InputError as error:
            return str(error)

    with ThreadPoolExecutor(4) as pool:
        refusals = set(pool.map(attempt, range(300))) - {None}
    assert set(most) == {(1, True)}
    assert refusals == {f"Another kgseg is writing {folder}. Wait for it, or choose another folder."}
    write(folder, "last")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_the_users_files_links_and_permissions_survive_but_stale_overviews_do_not(tmp_path):
    write(folder := tmp_path / "run", "old")
    (folder / "empty").mkdir()
    (folder / "link").symlink_to(tmp_path)
    (folder / "graph" / "notes.txt").write_text("mine")
    (folder / "a.tif.ovr").write_text("of the old raster")
    folder.chmod(0o750)
    write(folder, "new")
    assert sorted(path.name for path in folder.iterdir()) == ["a.tif", "empty", "graph", "link", "manifest.json"]
    assert (folder / "link").readlink() == tmp_path
    assert (folder / "graph" / "notes.txt").read_text() == "mine"
    assert folder.stat().st_mode & 0o777 == 0o750


def test_a_users_file_with_the_name_of_a_new_output_is_not_overwritten(tmp_path):
    write(folder := tmp_path / "run", "old")
    (folder / "cne.csv").write_text("mine")
    with pytest.raises(InputError, match=r"cne\.csv is not kgseg's"):
        write(folder, "new", ["cne.csv"])
    assert texts(folder) == {"old"}


def test_another_tools_manifest_does_not_make_a_folder_ours(tmp_path):
    (tmp_path / "manifest.json").write_text('{"kind": "run"}')
    with pytest.raises(InputError, match="left alone"):
        write(tmp_path, "new")
    with pytest.raises(InputError, match="is not a kgseg run"):
        check_format(tmp_path, "run", 1)


def test_a_link_to_a_run_stays_a_link(tmp_path):
    write(tmp_path / "real", "old")
    (tmp_path / "run").symlink_to("real")
    write(tmp_path / "run", "new")
    assert (tmp_path / "run").is_symlink()
    assert texts(tmp_path / "real") == {"new"}
