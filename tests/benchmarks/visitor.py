"""Visitors without a browser, so that hundreds of them leave the cores to the server."""

import asyncio
import gzip
import json
import random
import time
from urllib.parse import urlsplit

from streamlit.components.v2.bidi_component.main import _make_trigger_id
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

STRENGTHS = [notch / 20 for notch in range(1, 21)]


class PlainVisitor:
    """Opens the page of `plain_app.py` that has only a slider, and moves that."""

    page_name = ""

    def __init__(self, address, query):
        self.server, self.query = urlsplit(address), query
        self.errors, self.turned_away = 0, 0
        self._page, self._chance = "", random.Random(query)

    async def open(self):
        address = f"ws://{self.server.netloc}/_stcore/stream"
        patient = {"max_size": None, "open_timeout": None, "ping_interval": None}
        self.socket = await connect(address, subprotocols=["streamlit"], proxy=None, **patient)
        await self._rerun(BackMsg())

    async def finish_loading(self):
        """Fetches what a browser asks for once it has drawn the page."""

    async def edit(self):
        """Moves a slider, and gives the seconds until its result came."""
        start, message = time.perf_counter(), BackMsg()
        slider = message.rerun_script.widget_states.widgets.add(id=self._widget)
        slider.double_array_value.data.append(self._chance.choice(STRENGTHS))
        await self._rerun(message)
        return time.perf_counter() - start

    async def _rerun(self, message):
        state = message.rerun_script
        state.page_name, state.page_script_hash = self.page_name, self._page
        state.query_string = self.query
        await self.socket.send(message.SerializeToString())
        while True:
            reply = ForwardMsg.FromString(await self.socket.recv())
            self.errors += reply.delta.new_element.WhichOneof("type") in ("exception", "alert")
            if reply.HasField("delta"):
                self._notice(reply.delta)
            elif reply.HasField("navigation"):
                self._page = reply.navigation.page_script_hash
            elif reply.HasField("page_info_changed"):
                self.query = reply.page_info_changed.query_string
            elif reply.HasField("script_finished"):
                return

    def _notice(self, delta):
        if delta.new_element.HasField("slider"):
            self._widget = delta.new_element.slider.id


class Visitor(PlainVisitor):
    """Opens Interventions, and sends what that page sends.

    For an edit that is a question to the route, and then the move, over the WebSocket, for the
    address. `answers` has the sliders after each edit, with the result shown for all puzzles.
    """

    page_name = "interventions"

    def __init__(self, address, query):
        super().__init__(address, query)
        self.answers = []
        self._parts = {"picture", "output", "set", "headline"}

    async def finish_loading(self):
        question = {"number": 0, "position": {"source": "partner"}, "background": True}
        for task in ("heads", "places"):
            while not (await self._ask(question, [task]))[task]["isDone"]:
                pass

    async def edit(self):
        start = time.perf_counter()
        slider = self._chance.choice(self._sliders)
        slider["strength"] = self._chance.choice([s for s in STRENGTHS if s != slider["strength"]])
        move = {"number": len(self.answers) + 1, "position": {"sliders": self._sliders}}
        shown = await self._ask(move, self._parts)
        seconds = time.perf_counter() - start
        self.answers.append(([dict(each) for each in self._sliders], shown["set"]))
        await self._tell(move)
        return seconds

    async def _ask(self, question, parts):
        body = json.dumps(question | {"token": self._token, "parts": [*parts]}).encode()
        head = f"POST /live HTTP/1.1\r\nHost: {self.server.netloc}\r\nContent-Length: {len(body)}"
        reader, writer = await asyncio.open_connection(self.server.hostname, self.server.port)
        writer.write(
            f"{head}\r\nAccept-Encoding: gzip\r\nConnection: close\r\n\r\n".encode() + body
        )
        head, _, reply = (await reader.read()).partition(b"\r\n\r\n")
        writer.close()
        if head.startswith(b"HTTP/1.1 503"):
            self.turned_away += 1
            await asyncio.sleep(random.uniform(0.5, 1.5))
            return await self._ask(question, parts)
        assert head.startswith(b"HTTP/1.1 200"), reply
        return json.loads(gzip.decompress(reply) if b"gzip" in head else reply)

    async def _tell(self, move):
        message = BackMsg()
        message.rerun_script.fragment_id = self._fragment
        trigger = message.rerun_script.widget_states.widgets.add()
        trigger.id = _make_trigger_id(self._widget, "events")
        trigger.json_trigger_value = json.dumps([{"event": "moved", "value": move}])
        await self._rerun(message)

    def _notice(self, delta):
        if not delta.new_element.HasField("bidi_component"):
            return
        component = delta.new_element.bidi_component
        kind, data = component.component_name.split("_")[1], json.loads(component.json)
        if kind == "sliders":
            self._token, self._sliders = data["token"], data["position"]
        elif kind == "address":
            self._widget, self._fragment = component.id, delta.fragment_id
        elif kind == "part":
            self._parts.add(data["name"])
