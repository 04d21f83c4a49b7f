"""All of the packaging is in pyproject.toml, but for one step: letting type checkers see an editable install.

They do not run the import hook by which setuptools maps this repository's folders into one package. They do read a
folder named `kgseg-stubs` (PEP 561), which Python itself never imports, so one is made of links to the source.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithTypes(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            # Windows makes links only in developer mode.
            with suppress(OSError):
                self._link_types(Path("build/editable/kgseg-stubs").absolute())

    def _link_types(self, stubs: Path) -> None:
        folders = dict(self.distribution.package_dir)
        shutil.rmtree(stubs, ignore_errors=True)
        stubs.mkdir(parents=True)
        for source in [*Path(folders.pop("kgseg")).glob("*.py"), *map(Path, folders.values())]:
            name = source.name.replace("__init__.py", "__init__.pyi")
            (stubs / name).symlink_to(source.absolute(), source.is_dir())
        wheel = Path(self.get_finalized_command("install").install_lib)
        (wheel / "kgseg-types.pth").write_text(f"{stubs.parent}\n")


setup(cmdclass={"build_py": BuildWithTypes})
