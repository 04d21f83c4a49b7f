"""Keeping other web sites away from a server that trusts whoever can reach it."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# A site can point a name of its own at this machine, and the browser then sends that name.
_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = _refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else ""
        await (PlainTextResponse(refusal, 403) if refusal else self.app)(scope, receive, send_with_headers)


def _refusal(headers: Headers, path: str) -> str:
    host = headers.get("host", "")
    name, _, port = host.partition(":")
    if name.lower() not in _HOSTS or not (port or "80").isdecimal():
        return f"This server answers only as {' or '.join(_HOSTS)}."
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    # A link to the page itself may come from anywhere.
    if path != "/" and (is_foreign or headers.get("origin") not in (None, f"http://{host}")):
        return "This server answers no other site's pages."
    return ""
