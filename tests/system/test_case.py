"""A file system that ignores case, as is usual on Windows and macOS."""

import pytest

from tests.changes.homes import files_in
from tests.harness.logs import LogBuilder, read_rows


@pytest.fixture
def project(tmp_path):
    (tmp_path / "Shop").mkdir()
    if not (tmp_path / "SHOP").exists():
        pytest.skip("this file system tells cases apart")
    return (tmp_path / "Shop").resolve()


@pytest.fixture
def log(root, project):
    built = LogBuilder("one", cwd=str(project))
    with built.turn("Hello"):
        built.say("Hi")
    return built.write(root)


def test_a_bucket_in_another_case_is_no_fault(cli, root, log):
    bucket = log.parent.parent
    bucket.rename(bucket.with_name(bucket.name.upper()))
    before = files_in(root.parent)
    assert cli("check", "--home", root.parent).status == 0
    assert cli("repair", "--all", "--apply", "--home", root.parent).status == 0
    assert files_in(root.parent) == before


def test_a_project_whose_case_was_changed_is_followed_in_its_true_case(cli, root, project, log):
    before = files_in(root.parent)
    renamed = project.with_name("shop")
    project.rename(project.with_name("between")).rename(renamed)
    result = cli("move", "one", "--to", project.with_name("SHOP"), "--apply", "--home", root.parent)
    assert result.status == 0, result
    assert [read_rows(each)[0]["cwd"] for each in root.glob("*/*")] == [str(renamed)]
    assert cli("undo", "--all", "--apply", "--home", root.parent).status == 0
    assert files_in(root.parent) == before
