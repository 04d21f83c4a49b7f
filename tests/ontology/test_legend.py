import contextlib

import pytest
from gis_files import SITE, ontology_of
from hypothesis import given
from hypothesis import strategies as st

from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import read_legend, write_legend

ONTOLOGY = ontology_of("House", "Lake", "Lane", annotations={SITE + "Lake": {v.LABEL: ["Sjö"], v.COLOR: ["#0000ff"]}})


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("legend") / "legend.csv"

    def run(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_legend(path, ONTOLOGY)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "value,class\n7,site:House\n0,\n2,Sjö\n3,https://example.org/site#House",
        "\ufeffvalue;class\r\n7;House\r\n0;\r\n2;Lake\r\n3;House\r\n",
        "Classes, by value\n\n Value , CLASS \n 7 , house \n,\n0\n\n2,Lake\n3,House\n,,\n",
        "sep=;\nclass;remark;value\nHouse;a, b;7,0\n;;0\nLake;;+2\nHouse;;003\n",
        '"value"\t"class"\r"7.0"\t"House"\r0\t\r2\tLake\r3\tHouse\r3\tHouse',
        "# made in QGIS\n,value,class,\n,7,House,\n,0,,\n,value,class,\n,2,Lake,\n# houses, again\n,3,House,",
    ],
)
def test_a_legend_reads_the_same_however_it_was_saved(read, text):
    legend = read(text)
    assert legend.classes == (SITE + "House", SITE + "Lake")
    assert legend.values == {7: 0, 0: -1, 2: 1, 3: 0}
    assert (legend.names, legend.first_values) == (("House", "Sjö"), (7, 2))


def test_colours_come_from_the_legend_then_the_ontology_then_a_palette(read):
    legend = read("value,class,Colour\n1,House,ff8800\n2,Lake,\n3,Lane,")
    assert legend.colors[:2] == ("#FF8800", "#0000FF")
    assert len(set(legend.colors)) == 3


def test_classes_without_a_number_get_one_that_is_free(read):
    legend = read("value,class\n#3c1098,House\n1,\nopen water,Lake\n2,Lane")
    assert legend.values == {"#3C1098": 0, 1: -1, "open water": 1, 2: 2}
    assert legend.first_values == (3, 4, 2)


def test_a_class_that_merges_differently_named_values_keeps_its_own_name(read):
    assert read("value,class,name\n1,House,villa\n2,House,cabin\n3,Lane,alley").names == ("House", "alley")


def test_a_written_legend_reads_back_and_holds_no_formula(read, tmp_path):
    legend = read('value,class,name\n-1,\n#00FF00,Lane,"=1+1, twice"\n300,House,Å\n4,Lane')
    write_legend(legend, tmp_path / "copy.csv")
    assert "'=1+1" in (tmp_path / "copy.csv").read_text("utf-8")
    assert vars(read_legend(tmp_path / "copy.csv", ONTOLOGY)) | {"source": legend.source} == vars(legend)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,House\n2,Lake", "no header with the columns value and class"),
        ("value,class\n1,Huose", "line 2: 'Huose' is not in the ontology site.ttl. Did you mean site:House"),
        ("value,class\n1,House\n\n1,Lake", "line 4: value 1 already has another class"),
        ("value,class\n1.5,House", "'1.5' is no value"),
        ("value;class\n1.000;House", "'1.000' is no value"),
        ("value,class\n1-5,House", "'1-5' is no value"),
        ("value,class\n#12345,House", "'#12345' is no value"),
        ("value,class\n,House", "'' is no value"),
        ("value,class,color\n1,House,reddish", "'reddish' is no colour"),
        ("value,class\n1,House, detached", "3 cells under 2 columns"),
        ("value,class,class\n1,House,Lake", "two columns named class"),
        ('value,class,name\n1,House,"villa\n2,Lake,pond\n', "line 2: a quote is not closed"),
        ("value,class\n1,", "names no class"),
    ],
)
def test_a_faulty_legend_is_refused_with_its_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=rf"legend\.csv.*{message}"):
        read(text)


def test_another_encoding_is_refused_with_the_fix(read):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read("value,class\n1,Sjö", "cp1252")


def test_an_unknown_name_lists_the_built_in_legends():
    with pytest.raises(InputError, match=r"no legend dlrds.*dlrsd"):
        read_legend("dlrds", ONTOLOGY)


@given(st.lists(st.sampled_from([*",;\t\"'#\n\r\0 1.=:/", "value", "class", "color", "House", "#FFFFFF", "9" * 30])))
def test_any_text_gives_a_sound_legend_or_a_refusal(read, pieces):
    with contextlib.suppress(InputError):
        legend = read("value,class\n1,House\n" + "".join(pieces))
        assert set(legend.values.values()) - {-1} == set(range(len(legend.classes)))
