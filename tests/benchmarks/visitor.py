"""A visitor without a browser, so that 100 of them leave the cores to the server.

It sends what the page sends when a slider is released, over the same WebSocket.
"""

import json
import time
from dataclasses import dataclass

from streamlit.components.v2.bidi_component.main import _make_trigger_id
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


@dataclass
class Visitor:
    socket: object
    query: str
    errors: int = 0
    panel: dict | None = None
    _widget: str = ""
    _fragment: str = ""
    _page: str = ""

    async def open(self):
        return await self._rerun(BackMsg())

    async def release(self, edits):
        """Returns the seconds until the whole page, attention view included, was sent."""
        message = BackMsg()
        message.rerun_script.fragment_id = self._fragment
        trigger = message.rerun_script.widget_states.widgets.add()
        trigger.id = _make_trigger_id(self._widget, "events")
        trigger.json_trigger_value = json.dumps([{"event": "moved", "value": {"edits": edits}}])
        return await self._rerun(message)

    async def _rerun(self, message):
        state = message.rerun_script
        state.page_name, state.page_script_hash, state.query_string = (
            "interventions",
            self._page,
            self.query,
        )
        start = time.perf_counter()
        await self.socket.send(message.SerializeToString())
        while True:
            reply = ForwardMsg.FromString(await self.socket.recv())
            element = reply.delta.new_element
            self.errors += element.WhichOneof("type") in ("exception", "alert")
            if element.bidi_component.component_name == "critperiod_sliders":
                self._widget, self._fragment = element.bidi_component.id, reply.delta.fragment_id
                self.panel = json.loads(element.bidi_component.json)
            elif reply.HasField("navigation"):
                self._page = reply.navigation.page_script_hash
            elif reply.HasField("page_info_changed"):
                self.query = reply.page_info_changed.query_string
            elif reply.HasField("script_finished"):
                return time.perf_counter() - start
