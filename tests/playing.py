"""The playground alone on a page, in a shadow root, as the app has it."""

import json
from functools import cache

from critperiod.lesson import playground
from critperiod.widgets import read_joined

data = cache(playground.data)
COLORS = """:root { color-scheme: light dark; font-family: system-ui, sans-serif;
    --ink: light-dark(#1b1e24, #fafafa); --paper: light-dark(#fff, #0e1117);
    --muted: light-dark(#5d6370, #a3a8b4); --line: light-dark(#d5d8de, #3a3f4b);
    --accent: light-dark(#5b4bc4, #8c7ef0); --early: #1a80c4; --late: #de6a10;
    background: var(--paper) } body { margin: 16px }"""


def document():
    scripts = read_joined(*playground.SCRIPTS)
    inside = f"<style>{read_joined(*playground.STYLES)}</style><div></div>"
    return f"""<!doctype html><meta charset="utf-8">
    <meta name="viewport" content="width=device-width">
    <style>{COLORS}</style><main></main><script>{scripts}
    const data = {json.dumps(data())};
    const root = document.querySelector("main").attachShadow({{mode: "open"}});
    root.innerHTML = {json.dumps(inside)};
    const mounted = mountPlayground(root.lastChild, data);
    </script>"""


def open_playground(page):
    page.set_content(document())
    page.evaluate("mounted")
    return page
