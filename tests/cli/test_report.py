import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from affine import Affine
from gis_files import write_bands
from PIL import Image
from projects import ACCESS, DRY, NORTH, WEST, Project

from kgseg.bridges.views.chips import Illustrator
from kgseg.bridges.views.sheet import Sheet
from kgseg.cli.report.page import write_report
from kgseg.kg.colors import SEVERITY_COLORS
from kgseg.ontology.errors import InputError

MARKUP = "<script>alert(1)</script>"


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.pictures, self.words = set(), [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        attributes = dict(attributes)
        self.addresses += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            content = base64.b64decode(attributes["src"].partition(",")[2])
            self.pictures.append((attributes["alt"], np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))))

    def handle_data(self, data):
        self.words += data.split()

    def all_of(self, title):
        return [picture for alt, picture in self.pictures if alt == title]


def has_color(picture, color):
    return (picture == list(bytes.fromhex(color[1:]))).all(axis=-1).any()


def test_a_report_stands_alone_pictures_each_rule_and_keeps_text_as_text(kgseg, tmp_path):
    project = Project(tmp_path, f'{DRY}{ACCESS}Class: House Annotations: rdfs:label "{MARKUP}"\n')
    project.legend.write_text("value,class,color\n1,oc:VegetationArea,\n2,oc:Road,\n3,House,#123456\n4,oc:WaterArea,\n")
    image = write_bands(tmp_path / "image.tif", np.full((3, 5, 11), 90), transform=Affine(2, 0, WEST, 0, -2, NORTH))
    project.reason(image=image)
    kgseg("report", project.run, "-o", "report.html")
    report = Report(tmp_path / "report.html")

    assert all(address.startswith(("data:", "#")) for address in report.addresses)
    assert "script" not in report.tags
    assert f"r4 {MARKUP}, 4 m²" in report.text
    assert "Access warning 2 1 0" in report.text
    assert str(tmp_path) not in report.text
    assert len(report.all_of("r4 on the image")) == 2
    for chip, severity in zip(report.all_of("r4 on the labels"), ("violation", "warning"), strict=True):
        assert has_color(chip[100:101, 100:101], "#123456")
        assert has_color(chip, SEVERITY_COLORS[severity])


def test_a_report_has_the_error_table_with_its_explanation(tmp_path):
    project, labels = Project(tmp_path), np.array([[1, 3, 3, 4, 1]])
    certainty = np.where(labels == 4, 0.4, 0.97)
    chances = np.where(np.arange(1, 5)[:, None, None] == labels, certainty, (1 - certainty) / 3)
    project.reason(write_bands(project.map, chances, "float32"))
    write_report(project.run, tmp_path / "report.html")
    assert "rcc8ec House 1 oc:Shadow" in Report(tmp_path / "report.html").text


def test_a_report_replaces_no_other_kind_of_file(tmp_path):
    project = Project(tmp_path)
    with pytest.raises(InputError, match=r"End its name in \.html"):
        write_report(project.run, project.site)
    with pytest.raises(InputError, match="not a kgseg run"):
        write_report(tmp_path, tmp_path / "report.html")


def test_a_models_report_has_its_scores_and_each_round_of_its_examples(tmp_path):
    from kgseg.bridges.files.rasters import write_raster
    from kgseg.bridges.learning.loop import Settings
    from kgseg.bridges.towns import generate_town
    from kgseg.bridges.train import train

    towns = {split: generate_town(64, seed) for seed, split in enumerate(("train", "val", "test"))}
    for split, town in towns.items():
        write_raster(tmp_path / "towns" / split / "images" / "town.tif", town.image, town.grid)
        write_raster(tmp_path / "towns" / split / "masks" / "town.tif", town.labels, town.grid)
    settings = Settings(learner="tiny", rounds=2, steps=1)
    training = train(tmp_path / "towns", tmp_path / "model", ontology="stockholm", settings=settings)
    write_report(tmp_path / "model", tmp_path / "model.html")
    report = Report(tmp_path / "model.html")

    assert f"Accuracy {training.test[-1].accuracy:.1%}" in report.text
    assert f"{training.test[-1].classes[0].pixels:,}" in report.text.partition("Confusion matrix")[2]
    assert [len(report.all_of(title)) for title in ("image", "prediction", "shadow", "elevation")] == [2] * 4
    for truth, prediction, done in zip(
        report.all_of("truth"), report.all_of("prediction"), training.rounds, strict=True
    ):
        assert (truth == prediction).all(axis=-1).mean() == pytest.approx(done.validation.accuracy)


def test_a_sign_on_the_map_has_the_shape_of_its_key(tmp_path):
    run = Project(tmp_path).reason().run
    illustrator = Illustrator(Sheet(run))

    def filled_share_of_its_box(severity):
        picture = illustrator.findings(illustrator.whole(300), [run.verdict.findings[0]._replace(severity=severity)])
        rows, columns = (
            (np.asarray(picture) == list(bytes.fromhex(SEVERITY_COLORS[severity][1:]))).all(axis=-1).nonzero()
        )
        return len(rows) / (np.ptp(rows) + 1) / (np.ptp(columns) + 1)

    circle, triangle, square = map(filled_share_of_its_box, ("violation", "warning", "info"))
    assert triangle < 0.65 < circle < 0.9 < square
