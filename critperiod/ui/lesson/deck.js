// Opens the deck in the app. It is kept while other pages are shown, to resume where it was.

const address = (name) => `deck/${name}`;

async function load(name) {
  const reply = await fetch(address(name));
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.json();
}

/** Tells the server once a visitor reaches for another page, so that it loads their code meanwhile. */
function announceLeaving() {
  const listening = new AbortController();
  const listener = ({ target }) => {
    if (!target.closest?.("[data-testid=stHeader], [data-testid=stSidebar], .deck a")) return;
    listening.abort();
    fetch(address("leaving")).catch(() => {});
  };
  for (const kind of ["pointerover", "focusin"]) {
    addEventListener(kind, listener, { signal: listening.signal });
  }
}

export default function ({ parentElement, data }) {
  if (!window.critperiodDeck) announceLeaving();
  const deck = (window.critperiodDeck ??= new Deck(data.opening, { load, fileUrl: address("file") }));
  deck.open(parentElement);
  return () => deck.close();
}
