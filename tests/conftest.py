import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, and torch's threads spin when they have to share a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "KGSEG_DATA" not in os.environ:
        pytest.skip("KGSEG_DATA is not set")
    return Path(os.environ["KGSEG_DATA"])


@pytest.fixture
def kgseg(tmp_path):
    """Run the real program in the test's folder, and insist on an exit status."""

    def run(*arguments, status=0, cwd=tmp_path):
        command = [sys.executable, "-m", "kgseg.cli", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, encoding="utf-8", check=False)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
