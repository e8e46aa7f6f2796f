"""The app behind a real proxy on loopback."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from browsing import serve, visit
from playwright.sync_api import expect


def pump(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@contextmanager
def proxy(server):
    """Yields the address of a plain tunnel, which adds nothing to a request."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as app:
                threading.Thread(target=pump, args=(app, self.request), daemon=True).start()
                pump(self.request, app)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{relay.server_address[1]}"
        finally:
            relay.shutdown()


def can_train(page, address):
    visit(page, f"{address}/train")
    offered = page.get_by_role("button", name="Train one pair").is_enabled()
    assert page.get_by_role("button", name="Unlock").count() != offered
    return offered


def test_through_a_tunnel_only_the_key_makes_the_owner(keyless, server):
    with proxy(server) as address:
        assert not can_train(keyless, address)
        visit(keyless, f"{address}/?key={server.key}")
        assert can_train(keyless, address)


def test_the_sliders_work_through_a_proxy(page, server):
    with proxy(server) as address:
        visit(page, f"{address}/interventions")
        page.get_by_role("slider", name="Patch layer 0").press("End")
        expect(page.locator(".set .margin")).to_contain_text("→ −")


@pytest.mark.slow
def test_the_owner_can_trust_a_proxy(keyless, tmp_path):
    with serve(tmp_path, "--trust-proxy") as server, proxy(server) as address:
        assert can_train(keyless, address)
