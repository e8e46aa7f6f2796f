"""What happens to a request before Streamlit sees it."""

import re

from starlette.datastructures import QueryParams
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from critperiod.store.owner_key import is_owner_key, owner_key, public_name
from critperiod.ui.server.hosting import HOSTED_MEGABYTES, is_owners_session, uses_key

_UPLOAD = re.compile(r"/_stcore/upload_file/(?P<session>[^/]+)")
_FORM_BYTES = 2**16  # room for what a browser sends around a file

# Only the browser knows the whole address, since a proxy may strip a prefix.
_DROP_KEY_PAGE = """<!doctype html><title>critperiod</title><script>
const address = new URL(location);
address.searchParams.delete("key");
try {{ {remember} }} finally {{ location.replace(address) }}
</script>"""
_PRIVATE_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


def take_key_from_link(app: ASGIApp) -> ASGIApp:
    """Answers an address with `key=` by a page that stores a right key and goes on without it."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        given = QueryParams(scope["query_string"]).get("key") if scope["type"] == "http" else None
        if given is None:
            return await app(scope, receive, send)
        remember = ""
        if uses_key() and is_owner_key(given):
            remember = f'localStorage.setItem("{public_name(owner_key())}", "{owner_key()}")'
        page = HTMLResponse(_DROP_KEY_PAGE.format(remember=remember), headers=_PRIVATE_HEADERS)
        return await page(scope, receive, send)

    return answer


def limit_visitors_uploads(app: ASGIApp) -> ASGIApp:
    """Refuses a hosted visitor's large file. Streamlit leaves an uploader's limit to the page."""
    limited = RequestBodyLimitMiddleware(app, HOSTED_MEGABYTES * 2**20 + _FORM_BYTES)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        upload = _UPLOAD.search(scope.get("path", ""))
        is_limited = upload and not is_owners_session(upload["session"])
        await (limited if is_limited else app)(scope, receive, send)

    return answer
