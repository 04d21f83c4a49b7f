import re
import shlex
from pathlib import Path

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?:<!-- append (\S+) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip(" ─.")]


def test_the_tutorial_prints_what_it_shows(kgseg, tmp_path):
    folder, shown = tmp_path, 0
    for target, language, body in BLOCK.findall(TUTORIAL.read_text(encoding="utf-8")):
        if target:
            with (folder / target).open("a", encoding="utf-8") as file:
                file.write(body)
        for step in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:] if language == "console" else ():
            command, _, output = step.partition("\n")
            program, *arguments = shlex.split(command)
            if program == "cd":
                folder /= arguments[0]
                continue
            printed = iter(lines_of(kgseg(*arguments, cwd=folder).stdout))
            assert [line for line in lines_of(output) if line not in printed] == [], command
            shown += bool(output.strip())
    assert shown >= 7
