import pytest
import shapely
from gis_files import write_vectors

from kgseg.bridges.files.vectors import read_features
from kgseg.ontology.errors import InputError


def test_a_shapefile_that_declares_no_encoding_is_utf8_or_refused(tmp_path):
    path = write_vectors(tmp_path / "a.shp", [shapely.box(0, 0, 1, 1)], name=["Vallée"])
    (tmp_path / "a.cpg").unlink()
    assert read_features(path, None)[1]["name"].tolist() == ["Vallée"]

    table = tmp_path / "a.dbf"
    table.write_bytes(table.read_bytes().replace("Vallée".encode(), "Vallée ".encode("cp1252")))
    with pytest.raises(InputError, match=r"not UTF-8.*a\.cpg"):
        read_features(path, None)

    (tmp_path / "a.cpg").write_text("1252")
    assert read_features(path, None)[1]["name"].tolist() == ["Vallée"]
