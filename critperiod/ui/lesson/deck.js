// Opens the deck in the app. It is kept while other pages are shown, to resume where it was.

const address = (name) => `deck/${name}`;

async function load(name) {
  const reply = await fetch(address(name));
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.json();
}

export default function ({ parentElement, data }) {
  const deck = (window.critperiodDeck ??= new Deck(data.initial, { load, fileUrl: address("file") }));
  deck.open(parentElement);
  return () => deck.close();
}
