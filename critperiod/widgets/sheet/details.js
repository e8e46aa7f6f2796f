/** Fetches cards' pictures and marked texts as they come into view, and keeps the latest ones. */
class CardDetails {
  static MOST_KEPT = 1500; // about 30 MB of pictures
  static MOST_REQUESTS = 3;
  static BATCH = 4;

  /** `fetchCards` promises the details at some indices, and `onArrival` is called for each. */
  constructor(fetchCards, onArrival) {
    this.fetchCards = fetchCards;
    this.onArrival = onArrival;
    this.known = new Map();
    this.wanted = [];
    this.requested = new Set();
    this.requests = 0;
  }

  /** Asks for these cards, in this order. Those that have scrolled away are no longer fetched. */
  want(indices) {
    this.wanted = indices;
    while (this.requests < CardDetails.MOST_REQUESTS) {
      const lacking = indices.filter((each) => !this.known.has(each) && !this.requested.has(each));
      if (!lacking.length) return;
      this.request(lacking.slice(0, CardDetails.BATCH));
    }
  }

  async request(indices) {
    this.requests += 1;
    indices.forEach((index) => this.requested.add(index));
    const cards = await this.fetchCards(indices).catch(() => null);
    cards?.forEach((details, place) => {
      this.known.set(indices[place], details);
      if (this.known.size > CardDetails.MOST_KEPT) this.known.delete(this.known.keys().next().value);
      this.onArrival(indices[place], details);
    });
    if (!cards) await new Promise((resume) => setTimeout(resume, 2000)); // and then try again
    indices.forEach((index) => this.requested.delete(index));
    this.requests -= 1;
    this.want(this.wanted);
  }
}
