"""The route's guards, on a server that has nothing else."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from socket import create_server

import pytest
import streamlit as st
import uvicorn
from headless import run_page
from starlette.applications import Starlette

from critperiod import CritperiodError
from critperiod.store.owner_key import owner_key
from critperiod.ui.live.route import LARGE_MODEL_QUEUE, LIVE_PAGES, MAX_BYTES, Move, live_route
from critperiod.ui.server.hosting import HOSTED_VARIABLE, TRUST_VARIABLE


class Echo:
    def __init__(self, token, hosted=False, large=False, before=tuple):
        self.hosted, self.large, self.before = hosted, large, before
        LIVE_PAGES[token] = self

    def redraw(self, move, parts):
        self.before()
        return dict.fromkeys(parts, move.position["say"])

    run_tasks = redraw


@pytest.fixture
def options(monkeypatch):
    given = {"address": "127.0.0.1", "baseUrlPath": "/a/b/", "corsAllowedOrigins": []}
    monkeypatch.setattr(st, "get_option", lambda name: given[name.removeprefix("server.")])
    return given


@contextmanager
def served():
    config = uvicorn.Config(Starlette(routes=[live_route()]), log_config=None, ws="none")
    server = uvicorn.Server(config)
    with create_server(("127.0.0.1", 0)) as socket:
        threading.Thread(target=server.run, args=([socket.dup()],), daemon=True).start()
        yield socket.getsockname()[1]
        server.should_exit = True


@pytest.fixture
def ask(options):
    def post(token, headers=None, body=None):
        question = {"token": token, "number": 1, "position": {"say": token}, "parts": ["part"]}
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        headers = {"X-Owner-Key": key} if headers is None else headers
        connection.request("POST", "/a/b/live", body or json.dumps(question), headers)
        with connection.getresponse() as reply:
            answer = reply.status, reply.read().decode()
        connection.close()
        return answer

    key = owner_key()
    with served() as port:
        yield post


def test_a_token_reaches_its_page_for_as_long_as_that_is_kept(ask):
    pages = [Echo("mine"), Echo("yours")]
    assert (ask("mine"), ask("paper")[0]) == ((200, '{"part":"mine"}'), 410)
    pages.pop()
    assert ask("yours")[0] == 410


@pytest.mark.parametrize("way", ["flag", "address", "no key", "wrong key"])
def test_a_hosted_visitor_cannot_use_the_owners_token(ask, options, monkeypatch, way):
    _kept = Echo("owner"), Echo("guest", hosted=True)
    if way == "flag":
        monkeypatch.setenv(HOSTED_VARIABLE, "1")
    elif way == "address":
        options["address"] = "0.0.0.0"
    headers = {"no key": {}, "wrong key": {"X-Owner-Key": "é" * 48}}.get(way)
    assert (ask("owner", headers)[0], ask("guest", headers)[0]) == (410, 200)
    monkeypatch.setenv(TRUST_VARIABLE, "1")
    assert ask("owner", headers)[0] == (200 if "key" in way else 410)


def test_a_map_in_the_background_keeps_no_slider_waiting(ask):
    def hold_the_first():
        if not begun.is_set():
            begun.set()
            answered.wait(60)

    begun, answered = threading.Event(), threading.Event()
    _kept = Echo("mine", large=True, before=hold_the_first)
    task = {"token": "mine", "number": 0, "position": {"say": "map"}, "parts": ["heads"]}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, "mine", body=json.dumps(task | {"background": True}))
        begun.wait(60)
        assert (ask("mine")[0], waiting.done()) == (200, False)
        answered.set()
        assert waiting.result() == (200, '{"heads":"map"}')


def test_other_origins_are_refused(ask, options):
    def status(origin, site=None):
        sent = {"Host": "class.example", "Origin": origin, "Sec-Fetch-Site": site}
        return ask("guest", {name: value for name, value in sent.items() if value})[0]

    _kept = Echo("guest", hosted=True)
    others = "http://other.example", "http://class.example:81", "http://class.example.org", "null"
    assert {status(origin, site) for origin in others for site in (None, "same-site")} == {403}
    assert status("http://class.example") == status("https://outer.example", "same-origin") == 200
    options["corsAllowedOrigins"] = ["http://other.example"]
    assert status("http://other.example") == 200


def test_a_bad_request_gets_its_reason_and_a_guest_no_path(ask):
    def fail():
        raise CritperiodError("cannot read /srv/secret/0.safetensors")

    _kept = Echo("owner", before=fail), Echo("guest", hosted=True, before=fail)
    assert ask("owner") == (422, '{"error":"cannot read /srv/secret/0.safetensors"}')
    assert ask("guest") == (422, '{"error":"cannot read …/0.safetensors"}')
    assert [ask("", body=body)[0] for body in ("{", "[]", b"\xff", "[" * 9000)] == [400] * 4
    large = b" " * (MAX_BYTES + 1)
    assert ask("", body=large)[0] == ask("", body=iter([large]))[0] == 413  # with a length or none


def test_a_full_queue_sheds_load_and_a_large_model_holds_up_no_small_one(ask):
    done, queue = threading.Event(), LARGE_MODEL_QUEUE
    tokens = [f"large{n}" for n in range(queue.places + 1)]
    _kept = Echo("small"), [Echo(token, large=True, before=done.wait) for token in tokens]
    with ThreadPoolExecutor(queue.places) as visitors:
        try:
            waiting = visitors.map(ask, tokens[1:])
            for _ in range(3000):
                if len(queue.tokens) == queue.places or done.wait(0.01):
                    break
            status, reason = ask(tokens[0])
            assert (status, "busy" in reason) == (503, True)
            assert ask("small")[0] == 200
        finally:
            done.set()
        assert list(waiting) == [(200, f'{{"part":"{token}"}}') for token in tokens[1:]]
    assert ask(tokens[0])[0] == 200


@pytest.mark.parametrize(("page", "board"), [("interventions", {}), ("compose", {"board": [4, 6]})])
def test_a_position_that_no_control_has_is_refused_and_changes_nothing(page, board):
    app = run_page(page, view="talk" if board else "attention")
    live = app.session_state["address"].page_state["live"]
    at_rest = [{"layer": layer, "strength": 0} for layer in (1, 2)]

    def move(number, *first):
        live.redraw(Move(number=number, position=board | {"sliders": [*first, *at_rest]}), [])
        return live.state

    assert len({move(notch + 1, {"layer": 0, "strength": notch / 20}) for notch in range(21)}) == 21
    last = live.state
    for wrong in (
        {"layer": 99},
        {"layer": 99, "strength": 0},
        {"layer": 1},  # twice
        {"strength": 1.05},
        {"strength": 0.351},
        {"heads": [99]},
        {"words": [99]},
        {"stream": "cross-sample"},
        {"part": "mlp"},
        {"source": "array"},
        {"source": [1, 2]},
    ):
        with pytest.raises(CritperiodError, match="no such position"):
            move(99, {"layer": 0} | wrong)
    assert live.state == last
