"""The address of the page that a visitor is on, and what follows them to the next one.

Streamlit adds an entry to the browser's history whenever a script changes the address. That is
right for a visitor's own choice. What the app fills in or corrects must replace the entry instead,
or Back would lead to an address that the visitor never saw; a line of JavaScript does that.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from secrets import token_hex
from urllib.parse import urlencode

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

from critperiod.ui.page import as_is

FOLLOWS = ("study", "seed", "step", "split", "foil")  # from page to page

# A new id makes the browser run the script even if the last one was the same.
_REPLACE = """<style>[data-testid=stElementContainer]:has(#{id}) {{ display: none }}</style>
<script id="{id}">history.replaceState({{}}, "", location.pathname + "{query}")</script>"""


@dataclass
class Address:
    page: str | None = None
    by_page: dict[str | None, dict[str, str]] = field(default_factory=dict)
    offers: dict[str, object] = field(default_factory=dict)  # of the widgets that the browser has
    notices: list[str] = field(default_factory=list)
    from_outside: bool = False  # as opposed to a state that the visitor's own clicks led to
    slots: tuple[DeltaGenerator, ...] = ()

    @property
    def values(self) -> dict[str, str]:
        return self.by_page.setdefault(self.page, {})

    def arrive(self, page: str) -> None:
        """At the start of each run. The menu clears the address, so refill it after the menu."""
        context = get_script_run_ctx()
        by_history = bool(context and context.is_history_navigation)
        moved, given = self.page not in (None, page), st.query_params.to_dict()
        carried = {}
        if moved and not given and not by_history:
            carried = {key: self.values[key] for key in FOLLOWS if key in self.values}
            carried |= {k: v for k, v in self.by_page.get(page, {}).items() if k not in FOLLOWS}
        if moved or by_history:
            self.offers.clear()
        self.from_outside = self.page is None  # a link or a typed address starts a new session
        self.page, self.by_page[page] = page, given or carried
        self.notices, self.slots = [], (st.empty(), st.empty())
        if carried:
            self._replace()

    def go_to(self, changes: Mapping[str, object]) -> None:
        self.from_outside = False  # a fragment reruns without `arrive`
        self._change(changes)
        st.query_params.from_dict(self.values)

    def redirect(self, changes: Mapping[str, object]) -> None:
        self._change(changes)
        self._replace()

    def amend(self, key: str, value: str, notice: str) -> None:
        self.redirect({key: value})
        if self.from_outside:
            self.notices.append(as_is(notice))
            self.slots[1].warning("  \n".join(self.notices), icon=":material/link_off:")

    def _change(self, changes: Mapping[str, object]) -> None:
        merged = {**self.values, **changes}
        self.by_page[self.page] = {k: str(v) for k, v in merged.items() if v not in (None, "")}

    def _replace(self) -> None:
        query = f"?{urlencode(self.values)}" if self.values else ""  # no quote or tag survives this
        script = _REPLACE.format(id=f"address-{token_hex(4)}", query=query)
        self.slots[0].html(script, unsafe_allow_javascript=True)


def current_address() -> Address:
    address: Address = st.session_state.setdefault("address", Address())
    return address
