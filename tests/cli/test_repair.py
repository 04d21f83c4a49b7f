import json

from harbour import drawing_of


def test_a_new_project_is_audited_mined_and_repaired_with_no_flags(kgseg, tmp_path):
    kgseg("init", "port", "--site", "urban")
    port = tmp_path / "port"
    assert "map.tif at 3850" in kgseg("audit", "map.tif", cwd=port).stdout
    mined = kgseg("suggest", "map.tif", "-o", "mined.ttl", "--min-support", "3", "--json", cwd=port)
    assert any(suggestion["label"].startswith("Car") for suggestion in json.loads(mined.stdout)["new"])
    assert "catalog" not in mined.stderr
    printed = kgseg("repair", "map.tif", "-o", "fixed.tif", cwd=port).stdout
    assert "Car to Water" in printed
    assert "Ship to Pavement" in printed
    assert drawing_of(port / "fixed.tif").count("c") == drawing_of(port / "map.tif").count("c") - 2
    assert "left alone" in kgseg("repair", "map.tif", "-o", "map.tif", cwd=port, status=2).stderr
