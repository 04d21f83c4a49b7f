"""The manual is true: its examples run or at least parse, and its links and file names lead somewhere."""

import ast
import importlib
import re
import runpy
import shlex
import signal
import tomllib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from kgseg.bridges.starter import init_project
from kgseg.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# These make all that they need, so every example is run, and what it shows must be printed.
SELF_CONTAINED = ["tutorial.md", "python.md", "extending.md"]
BLOCK = re.compile(r"(?:<!-- append (\S+) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
PROGRAM = typer.main.get_command(app)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def run(arguments):
    """In this process, which spares each command the start of Python and Java."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    signal.signal(signal.SIGINT, on_interrupt)
    assert done.exit_code == 0, f"kgseg {shlex.join(arguments)}\n{done.output}"
    return done.stdout


def assert_shown_in_order(shown, printed):
    def lines_of(text):
        return [" ".join(line.split()) for line in text.splitlines() if line.strip(" ─.")]

    lines = iter(lines_of(printed))
    assert [line for line in lines_of(shown) if line not in lines] == [], printed


def install(pyproject, monkeypatch):
    """What pip would leave of a package's entry points."""
    project = tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]
    (metadata := pyproject.with_name("example-1.dist-info")).mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    groups = project["entry-points"].items()
    lines = [f"[{group}]\n{name} = {target}\n" for group, points in groups for name, target in points.items()]
    (metadata / "entry_points.txt").write_text("".join(lines))
    monkeypatch.syspath_prepend(pyproject.parent)


@pytest.mark.parametrize("name", SELF_CONTAINED)
def test_a_page_prints_what_it_shows(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    variables, compared = {}, 0
    for target, language, body in blocks(ROOT / "docs" / name):
        if target:
            with Path(target).open("a", encoding="utf-8") as file:
                file.write(body)
            if target == "pyproject.toml":
                install(Path(target).absolute(), monkeypatch)
        elif language == "python":
            exec(body, variables)
        elif language == "text":
            assert_shown_in_order(body, capsys.readouterr().out)
            compared += 1
        for step in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:] if language == "console" else ():
            command, _, shown = step.replace("\\\n", "").partition("\n")
            program, *arguments = shlex.split(command)
            if program == "cd":
                monkeypatch.chdir(*arguments)
            else:
                assert_shown_in_order(shown, run(arguments))
                compared += bool(shown.strip())
    assert compared >= 3


def commands(page):
    """The arguments of each kgseg command in a page's blocks. Two spaces in a row begin a remark."""
    for _, language, body in blocks(page):
        if language in ("", "sh", "console"):
            prompt = r"\$ " if language == "console" else ""
            pattern = rf"""^{prompt}kgseg (?!-)((?:'[^']*'|"[^"]*"|\S| (?! ))+)"""
            yield from (shlex.split(line) for line in re.findall(pattern, re.sub(r" *\\\n *", " ", body), re.MULTILINE))


def is_synopsis(arguments):
    return any(re.match(r"\[(--|[A-Z])|\.\.\.$", argument) for argument in arguments)


def parse(arguments):
    name, *rest = arguments
    return PROGRAM.commands[name].make_context(name, rest)


@every_page
def test_commands_fit_the_command_line(page):
    mentioned = [span.split() for span in re.findall(r"`kgseg ([a-z][^`]*)`", prose(page))]
    for name, *rest in [*commands(page), *mentioned]:
        assert name in PROGRAM.commands
        known = {flag for option in PROGRAM.commands[name].params for flag in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(rest))) <= known | {"--help"}, (name, rest)
    for arguments in commands(page):
        if not is_synopsis(arguments):
            # N, M and S stand for numbers.
            parse(["1" if re.fullmatch("[NMS]", argument) else argument for argument in arguments])


def test_the_other_pages_commands_run_where_a_new_project_has_their_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init_project(tmp_path)
    run(["reason", "map.tif"])
    placeholders, ran = {"RUN": "run", "MAP": "map.tif"}, 0
    for page in PAGES:
        for arguments in commands(page) if page.name not in SELF_CONTAINED else ():
            name, *rest = (placeholders.get(argument, argument) for argument in arguments)
            inputs = [word for before, word in zip([name, *rest], rest, strict=False) if before != "-o"]
            files = [word for word in inputs if re.fullmatch(r"[\w/-]+\.[a-z]+|[A-Z]+|\d+", word) or word == rest[0]]
            is_brief = name in ("reason", "query", "dl", "check", "export", "repair", "audit")
            waits = {"--watch", "--scheduler"}.intersection(rest)
            if is_brief and not waits and not is_synopsis(rest) and all(Path(file).exists() for file in files):
                run([name, *rest])
                ran += 1
    assert ran >= 5


def resolved(dotted):
    module, _, name = dotted.rpartition(".")
    try:
        return importlib.import_module(dotted)
    except ModuleNotFoundError:
        return getattr(resolved(module), name)


@every_page
def test_python_names_exist(page):
    names = re.findall(r"`(kgseg(?:\.\w+)+)", prose(page))
    statements = [node for _, language, body in blocks(page) if language == "python" for node in ast.parse(body).body]
    imports = [node for node in statements if isinstance(node, ast.ImportFrom)]
    names += [f"{node.module}.{alias.name}" for node in imports for alias in node.names]
    for name in set(names) - {"kgseg.toml"}:
        assert resolved(name) is not None


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "CHANGELOG.md"], ids=lambda page: page.name)
def test_named_source_files_exist(page):
    folders = "api|ontology|kg|learners|bridges|cli|tests|benchmarks|\\.ci"
    for name, function in re.findall(rf"`((?:{folders})/[\w/.-]*)(?::(\w+))?`", prose(page)):
        assert (ROOT / name).exists(), name
        assert not function or re.search(rf"(def|class) {function}\b", (ROOT / name).read_text("utf-8")), function


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text(encoding="utf-8")))
    assert listed == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_ontology_reference_is_current():
    writer = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))
    assert writer["PAGE"].read_text(encoding="utf-8") == writer["reference"](), "Run: python docs/write_reference.py"
