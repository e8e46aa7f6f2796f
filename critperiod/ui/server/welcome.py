"""Printing the app's link once the server listens, and opening it for the owner."""

import webbrowser
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread, Timer

import streamlit as st
from streamlit.net_util import get_internal_ip
from streamlit.web.server.server_util import get_url

from critperiod.store.owner_key import owner_key
from critperiod.ui.server.hosting import is_shared_server, uses_key
from critperiod.ui.server.renaming import rename_hidden_studies

_EVERY_ADDRESS = (None, "", "0.0.0.0", "::")
_SECONDS_TO_OPEN = 60


@asynccontextmanager
async def welcome(_: object) -> AsyncIterator[None]:
    """Prints the app's link, and opens it for the owner.

    This is the server's lifespan, so by now the port is settled, and is ours.
    """
    if not is_shared_server():  # which does not show the owner's studies
        for message in rename_hidden_studies():
            print(f"\n  {message}", flush=True)
    with ExitStack() as cleanup:
        if uses_key():
            link = f"{_address()}/?key={owner_key()}"
            _announce(link, "Keep this link to yourself: its key lets a browser train and delete.")
            if not st.get_option("server.headless"):
                with suppress(OSError):  # the printed link remains
                    _open_privately(link, cleanup)
        elif is_shared_server():
            _announce(_address(), "Everyone may look and probe, but not train or delete.")
        else:
            _announce(_address(), "Whoever reaches this port may train and delete, without a key.")
        yield


def _address() -> str:
    """Returns the address that is bound. Another account could answer to `localhost`, on IPv6."""
    host = st.get_option("server.address")
    if host in _EVERY_ADDRESS:
        host = get_internal_ip() or "localhost"
    return get_url(f"[{host}]" if ":" in host else host)


def _announce(link: str, remark: str) -> None:
    print(f"\n  critperiod is running at\n\n  {link}\n\n  {remark}\n", flush=True)


def _open_privately(link: str, cleanup: ExitStack) -> None:
    """Opens a file that leads to `link`, because other accounts can read a browser's arguments.

    It lies in the home folder for a minute: a browser installed as a snap can read neither hidden
    folders nor the system's temporary one.
    """
    folder = TemporaryDirectory(prefix="critperiod-", dir=Path.home())  # closed to other accounts
    removal = Timer(_SECONDS_TO_OPEN, folder.cleanup)
    cleanup.callback(folder.cleanup)
    cleanup.callback(removal.cancel)
    removal.start()
    page = Path(folder.name, "open.html")
    page.write_text(f'<meta http-equiv="refresh" content="0; url={escape(link)}">', "utf-8")
    Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()  # it may block
