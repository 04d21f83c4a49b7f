"""The `kgseg` program."""

import gc
import io
import sys

from kgseg.ontology.errors import InputError

_WAITING_FOR_JAVA = ("reason", "explain", "dl", "check", "audit", "suggest", "repair")


def main() -> None:
    # Java takes longest to be ready, so it starts before even the commands are imported.
    if len(sys.argv) > 1 and sys.argv[1] in _WAITING_FOR_JAVA and "--help" not in sys.argv:
        from kgseg.ontology.pellet import pellet

        pellet().start()
    from kgseg.cli.app import app
    from kgseg.cli.console import complain

    # Piped output is a file like kgseg's others, whatever the locale; on Windows that would lack most letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Imports and findings make many objects and few cycles, so the default of 700 only wastes time.
    gc.set_threshold(100_000)
    try:
        app()
    except (InputError, OSError) as error:
        complain(str(error))
        sys.exit(2)
    except MemoryError:
        complain("There is not enough memory for this input. Give fewer or smaller files at a time.")
        sys.exit(2)
    finally:
        # Python would otherwise search all that is left for cycles as it exits.
        gc.freeze()
