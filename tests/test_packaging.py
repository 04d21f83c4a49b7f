"""What an editable install would hide. `.ci/packages` builds and runs the real thing."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from typer.testing import CliRunner

from kgseg.cli.app import app

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
SETUPTOOLS = PYPROJECT["tool"]["setuptools"]
PACKAGES = {
    ".".join([name, *file.parent.relative_to(ROOT / folder).parts]): file.parent
    for name, folder in SETUPTOOLS["package-dir"].items()
    for file in (ROOT / folder).rglob("*.py")
}


def test_every_package_is_listed():
    assert sorted(SETUPTOOLS["packages"]) == sorted(PACKAGES)


def test_every_data_file_is_shipped():
    patterns = SETUPTOOLS["package-data"]
    shipped = {
        file
        for name, folder in PACKAGES.items()
        for pattern in ("*.py", *patterns["*"], *patterns.get(name, ()))
        for file in folder.glob(pattern)
    }
    present = {file for folder in PACKAGES.values() for file in folder.rglob("[!.]*.*") if file.suffix != ".pyc"}
    assert {file.name for file in present - shipped} == {"refresh-vendor.sh"}


def test_whatever_is_imported_is_a_dependency():
    def normal(name):
        return re.sub(r"[-_.]+", "-", name).lower()

    declared = {normal(re.match(r"[\w.-]+", line)[0]) for line in PYPROJECT["project"]["dependencies"]}
    trees = [ast.parse(file.read_bytes()) for folder in PACKAGES.values() for file in folder.glob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    foreign = {module.partition(".")[0] for module in modules} - {*sys.stdlib_module_names, "kgseg"}
    providers = packages_distributions()
    assert [module for module in foreign if declared.isdisjoint(map(normal, providers[module]))] == []


def test_the_shell_completes_commands_and_options():
    def completions(line):
        variables = {"_KGSEG_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return CliRunner().invoke(app, prog_name="kgseg", env=variables).stdout.split()

    assert completions("kgseg rea") == ["reason"]
    assert completions("kgseg reason --ont") == ["--ontology"]
