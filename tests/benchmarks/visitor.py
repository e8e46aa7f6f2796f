"""A visitor without a browser, so that 200 of them leave the cores to the server.

It sends what the page sends when a slider is set: a question to the route, and then the move, over
the WebSocket, for the address. A server without the route gets only the move.
"""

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


class Visitor:
    def __init__(self, address, query):
        self.server, self.query = urlsplit(address), query
        self.errors, self.turned_away, self.moves = 0, 0, 0
        self._parts, self._page = {"picture", "output", "set", "headline"}, ""

    async def open(self):
        address = f"ws://{self.server.netloc}/_stcore/stream"
        patient = {"max_size": None, "open_timeout": None, "ping_interval": None}
        self.socket = await connect(address, subprotocols=["streamlit"], proxy=None, **patient)
        await self._rerun(BackMsg())
        self.sliders = self._panel.get("position") or [s["edit"] for s in self._panel["sliders"]]

    async def release(self):
        """Gives the seconds until the set's result came, and that result."""
        start, self.moves = time.perf_counter(), self.moves + 1
        if "token" not in self._panel:
            await self._tell({"number": self.moves, "edits": self.sliders})
            return self._panel_time - start, self._panel["set"]["margin"]
        move = {"number": self.moves, "position": {"sliders": self.sliders}}
        shown = await self._ask(move | {"token": self._panel["token"], "parts": [*self._parts]})
        seconds = time.perf_counter() - start
        await self._tell(move)
        return seconds, shown["set"]

    async def _ask(self, question):
        body = json.dumps(question).encode()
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
            return await self._ask(question)
        assert head.startswith(b"HTTP/1.1 200"), reply
        return json.loads(gzip.decompress(reply) if b"gzip" in head else reply)

    async def _tell(self, move):
        message = BackMsg()
        message.rerun_script.fragment_id = self._fragment
        trigger = message.rerun_script.widget_states.widgets.add()
        trigger.id = _make_trigger_id(self._widget, "events")
        trigger.json_trigger_value = json.dumps([{"event": "moved", "value": move}])
        await self._rerun(message)

    async def _rerun(self, message):
        state = message.rerun_script
        state.page_name, state.page_script_hash = "interventions", self._page
        state.query_string = self.query
        await self.socket.send(message.SerializeToString())
        while True:
            reply = ForwardMsg.FromString(await self.socket.recv())
            element = reply.delta.new_element
            self.errors += element.WhichOneof("type") in ("exception", "alert")
            if element.HasField("bidi_component"):
                self._notice(element.bidi_component, reply.delta.fragment_id)
            elif reply.HasField("navigation"):
                self._page = reply.navigation.page_script_hash
            elif reply.HasField("page_info_changed"):
                self.query = reply.page_info_changed.query_string
            elif reply.HasField("script_finished"):
                return

    def _notice(self, component, fragment):
        kind, data = component.component_name.split("_")[1], json.loads(component.json)
        if kind == "sliders":
            self._panel, self._panel_time = data, time.perf_counter()
        if kind == "address" or (kind == "sliders" and "token" not in data):
            self._widget, self._fragment = component.id, fragment
        if kind == "part":
            self._parts.add(data["name"])
