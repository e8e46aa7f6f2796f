"""Waiting for a page while a clock runs.

Playwright's own waits look only every half second after the first few tries, which would be timed.
"""

_IS_THERE = """([selector, text]) => {
    const hosts = [...document.querySelectorAll('*')].filter(each => each.shadowRoot);
    return [document, ...hosts.map(host => host.shadowRoot)]
        .flatMap(root => [...root.querySelectorAll(selector)])
        .some(found => found.textContent.includes(text));
}"""


def until_there(page, selector, text=""):
    """Waits until an element matches the CSS selector and holds the text. Looks every 25 ms."""
    page.wait_for_function(_IS_THERE, arg=[selector, text], polling=25)
