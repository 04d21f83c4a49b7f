import pytest
from projects import ACCESS, DRY, DRY_NAME, Project

from kgseg.kg.notebook import TABLES
from kgseg.ontology.errors import InputError


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("notebook"), DRY + ACCESS.replace("Access", "<i>Access</i>"))


@pytest.fixture(scope="module")
def run(project):
    return project.reason().run


def test_a_run_shows_its_summary_with_text_as_text(run):
    shown = run._repr_html_()
    assert "5 regions: 1 violation, 1 warning" in shown
    assert "&lt;i&gt;Access&lt;/i&gt;" in shown
    assert repr(run).endswith("5 regions, 2 findings>")


def test_a_run_gives_its_tables_as_data_frames(run, project):
    assert run.table("findings").astype(str).to_dict("records") == project.findings()
    assert run.table("regions").loc[4, ["class", "hasArea", "severity"]].tolist() == ["House", 4, "violation"]
    assert run.table("rules").set_index("rule").loc[DRY_NAME, ["checked", "broken"]].tolist() == [2, 1]
    assert [name for name in TABLES if run.table(name).empty] == ["suspects", "shadows", "features"]
    with pytest.raises(InputError, match="Choose one of regions"):
        run.table("cne")
