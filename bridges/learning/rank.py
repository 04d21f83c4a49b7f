"""The process of one device. It trains as the launcher orders, reports in lines, and ends when its input does."""

import _thread
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import partial
from typing import Any

from kgseg.bridges.learning.launcher import GRACE
from kgseg.learners import ranks
from kgseg.learners.messages import decode, encode
from kgseg.ontology.errors import InputError
from kgseg.ontology.pellet import pellet

# When one rank dies, the others fail for want of it. Its death is to be heard of first.
ECHO_DELAY = 1.0


def serve() -> None:
    # Libraries print to standard output now and then, so the reports get a descriptor of their own.
    reports = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    dismissed = threading.Event()
    # Ctrl-C is for the launcher to act on.
    signal.signal(signal.SIGINT, lambda *_: sys.exit() if dismissed.is_set() else None)

    def report(*message: Any) -> None:
        with suppress(OSError):
            reports.write(encode(message))
            reports.flush()

    def await_dismissal() -> None:
        os.read(0, 1)
        dismissed.set()
        _thread.interrupt_main()
        # A wait for another rank cannot be interrupted.
        time.sleep(GRACE)
        os._exit(1)

    order = sys.stdin.buffer.readline()
    threading.Thread(target=await_dismissal, daemon=True).start()
    voice = {"tell": partial(report, "news"), "warn": partial(report, "warning")} if ranks.IS_FIRST else {}
    try:
        from kgseg.bridges.train import train

        report("result", train(**decode(order) | voice))
    except (InputError, OSError) as error:
        report("refusal", str(error))
    except Exception as error:
        dismissed.wait(ECHO_DELAY)
        report("failure", traceback.format_exception_only(error)[0].splitlines()[0], traceback.format_exc())
    # To leave now would break the connection of ranks that are still at work.
    dismissed.wait()


if __name__ == "__main__":
    with suppress(SystemExit):
        serve()
    pellet().stop()
    ranks.leave()
