"""The playground alone on a page, in a shadow root, as the app has it."""

import json
from functools import cache

from critperiod.lesson import assets, playground

data = cache(playground.data)
COLORS = """:root { color-scheme: light dark; font-family: system-ui, sans-serif;
    --ink: light-dark(#1b1e24, #fafafa); --paper: light-dark(#fff, #0e1117);
    --muted: light-dark(#5d6370, #a3a8b4); --line: light-dark(#d5d8de, #3a3f4b);
    --accent: light-dark(#5b4bc4, #8c7ef0); --early: #1a80c4; --late: #de6a10;
    background: var(--paper) } body { margin: 16px }"""


def document():
    return f"""<!doctype html><meta charset="utf-8">
    <meta name="viewport" content="width=device-width">
    <style>{COLORS}</style><main></main><script>{assets.script()}
    const data = {json.dumps(data() | {"style": assets.playground_style()})};
    const work = new Work(new URLSearchParams(), () => {{}});
    const mounted = openPlayground(data, {{ work }}).then(({{ element }}) => {{
        document.querySelector("main").append(element);
    }});
    </script>"""


def open_playground(page):
    page.set_content(document())
    page.evaluate("mounted")
    return page
