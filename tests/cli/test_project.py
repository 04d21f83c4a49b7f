from pathlib import Path

import pytest

from kgseg.cli.project import Defaults, defaults
from kgseg.ontology.errors import InputError


@pytest.fixture
def settings(tmp_path, monkeypatch):
    (tmp_path / "maps").mkdir()
    monkeypatch.chdir(tmp_path / "maps")
    return tmp_path / "kgseg.toml"


def test_nothing_is_set_outside_a_project(settings):
    assert defaults() == Defaults()


def test_paths_are_relative_to_the_file_and_built_in_names_stay_names(settings):
    text = 'ontology = "site.ttl"\r\nlegend = "dlrsd"\r\nshapes = "a.ttl"\r\npixel_size = 2\r\noutput = "run"\r\n'
    settings.write_text(text, encoding="utf-8-sig", newline="")
    assert defaults() == Defaults(str(Path("../site.ttl")), "dlrsd", (Path("../a.ttl"),), 2.0, None, Path("../run"))


def test_letter_case_stray_spaces_and_windows_paths_do_no_harm(settings):
    settings.write_text("Legend = ' Stockholm '\npixel-size = 2\nACCEPT = 'notes\\~known.csv'")
    assert defaults() == Defaults(legend="stockholm", pixel_size=2, accept=Path("../notes/~known.csv"))


def test_the_nearest_file_wins(settings):
    settings.write_text('ontology = "urban"\nlegend = "dlrsd"')
    Path("kgseg.toml").write_text('ontology = "corine"')
    assert defaults() == Defaults(ontology="corine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pixelsize = 1", "Did you mean pixel_size"),
        ('ontology = "maps\\new.ttl"', "Write / in paths"),
        ('legend = "a"\nLegend = "b"', "twice"),
        ("[zzz]", "The keys are ontology"),
        ('pixel_size = "1"', "a number of metres"),
        ("pixel_size = 0", "above 0"),
        ("shapes = [1]", "a list such as"),
        ("legend = 3", "in quotes"),
        ("ontology = site.ttl", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_is_named_with_its_fix(settings, text, message):
    settings.write_text(text)
    with pytest.raises(InputError, match=rf"kgseg\.toml.*{message}"):
        defaults()
