"""The worker processes that answer queries. A query that finds them all busy starts another."""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path

from starlette.responses import PlainTextResponse, Response

_MOST_WORKERS = 12
# Starting a worker takes longer than most queries do, so a query first waits this long for a busy one.
_PATIENCE_SECONDS = 0.25


class Pool:
    def __init__(self, folder: Path, seconds: float) -> None:
        self._folder, self._seconds = folder, seconds
        self._workers: set[Process] = set()
        self._idle: asyncio.LifoQueue[Process] = asyncio.LifoQueue()
        self._hiring = asyncio.Lock()

    async def ask(self, request: dict[str, str]) -> Response:
        """The worker's reply. It is killed if it runs out of time, or if this call is cancelled."""
        worker, reply = await self._take(), None
        try:
            reply = await self._exchange(worker, request)
        except TimeoutError:
            advice = "Narrow it, or start kgseg serve with a higher --time-limit."
            return PlainTextResponse(f"The query was stopped after {self._seconds:g} s. {advice}", 503)
        except (asyncio.IncompleteReadError, ConnectionError):
            advice = "It may have run out of memory. `kgseg query` shows the cause."
            return PlainTextResponse(f"The query ended without an answer. {advice}", 500)
        finally:
            if reply:
                self._idle.put_nowait(worker)
            else:
                await self._dismiss(worker)
        return reply

    async def close(self) -> None:
        await asyncio.gather(*map(self._dismiss, list(self._workers)))

    async def _take(self) -> Process:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS if self._workers else 0):
                    return await self._idle.get()
            async with self._hiring:
                if len(self._workers) < _MOST_WORKERS:
                    arguments = ("-P", "-m", "kgseg.cli.viewer.worker", str(self._folder), str(self._seconds))
                    self._workers.add(
                        worker := await asyncio.create_subprocess_exec(
                            sys.executable, *arguments, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
                        )
                    )
                    return worker

    async def _exchange(self, worker: Process, request: dict[str, str]) -> Response:
        assert worker.stdin and worker.stdout
        worker.stdin.write(json.dumps(request).encode() + b"\n")
        await worker.stdin.drain()
        await worker.stdout.readuntil()
        async with asyncio.timeout(self._seconds):
            head = json.loads(await worker.stdout.readuntil())
        return Response(await worker.stdout.readexactly(head["size"]), head["status"], media_type=head["type"])

    async def _dismiss(self, worker: Process) -> None:
        self._workers.discard(worker)
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.communicate()
