import json

from projects import ACCESS, DRY, DRY_NAME, Project


def test_findings_are_a_result_and_fail_only_on_request(kgseg, tmp_path):
    project = Project(tmp_path, ACCESS)
    assert "1 warning" in kgseg(*project.command, "--fail-on", "violation", "--strict").stdout
    assert "severity warning or worse: 1" in kgseg(*project.command, "--fail-on", "warning", status=1).stderr


def test_strict_fails_on_a_rule_that_can_never_fire(kgseg, tmp_path):
    project = Project(tmp_path, "Class: House SubClassOf: not (geo:rcc8tpp some oc:Road)")
    assert "enclosedBy" in kgseg(*project.command, "--strict", status=1).stderr


def test_bad_input_gets_status_2_and_one_message(kgseg, tmp_path):
    project = Project(tmp_path)
    project.legend.write_text("value,class\n1,oc:Road\n")
    done = kgseg(*project.command, status=2)
    assert (done.stdout, done.stderr.count("error:")) == ("", 1)


def test_json_is_all_that_goes_to_stdout(kgseg, tmp_path):
    project = Project(tmp_path, DRY + ACCESS)
    summary = json.loads(kgseg(*project.command, "--json", "--verify", "5").stdout)
    assert summary["verification"] == {"checked": 5, "inconsistent": 1, "differences": [], "too_hard": 0}
    explanation = json.loads(kgseg("explain", "run", "r4", "--json").stdout)
    assert [clash["finding"]["rule"] for clash in explanation["clashes"]] == [DRY_NAME, "Access"]


def test_a_label_is_printed_and_saved_as_text(kgseg, tmp_path):
    label = "=1+1 [bold]x[/bold]"
    project = Project(tmp_path, DRY.replace("SubClassOf:", f'SubClassOf: Annotations: rdfs:label "{label}"'))
    assert label in kgseg(*project.command).stdout
    assert project.findings()[0]["rule"] == "'" + label
