// Keeps the student's place, guesses and work in the address, and takes them from it.

const OWNER_KEY = "key"; // a secret of the app, which must not stay in the address

class LessonAddress {
  // `update` is the step at which a slide's film stands.
  place = { part: "", revealed: false, covered: false, update: 0 };
  guesses = new Guesses();
  work; // replaced by `takeWork`
  path; // of the lesson's page, which the deck sets when it opens

  /** `onWrite()` is called after each write, which may follow a change of the work. */
  constructor(firstPart, onWrite) {
    Object.assign(this, { firstPart, onWrite });
  }

  /** Whether the browser shows the lesson, and no other page of the app. */
  get isAtLesson() {
    return location.pathname === this.path;
  }

  /** What `write` left in the current history entry. There is none after a link, or the app's menu. */
  get entry() {
    return history.state?.deck;
  }

  /** Takes the place from the address. Back neither undoes a guess nor restores an erased one. */
  read() {
    const { place, entry } = this;
    const query = new URLSearchParams(location.search);
    const predatesFreshStart = entry && entry.round < this.guesses.round;
    if (!predatesFreshStart) {
      const guesses = [...query].filter(([key]) => key.startsWith(GUESS_PREFIX));
      this.guesses.takeFromLink(Object.fromEntries(guesses));
    }
    // Back and the app's menu leave the work as it is. Only a link brings other work.
    const hasWork = Work.KEYS.some((key) => query.has(key));
    if (!this.work || (hasWork && !entry)) {
      // A link to a part may be a classmate's, who has done nothing. A frame's is the course's.
      const isHandedIn = !entry && query.has("part") && window === window.top;
      const usesAddress = hasWork ? !predatesFreshStart : isHandedIn;
      this.takeWork(usesAddress ? query : Work.kept());
    }
    // The app's menu names no part, and then the lesson resumes where it was.
    if (entry || query.has("part") || !place.part) {
      place.part = query.get("part") || this.firstPart;
      place.revealed = query.get("reveal") === "1";
    }
    place.covered = query.get("cover") === "1";
    place.update = Number(query.get("update"));
  }

  /** Opens a pasted link in this copy of the lesson, since a link to a student's own opens only there. */
  openPasted(text) {
    const query = new URLSearchParams(text.trim().match(/^(?:file|https?):\S*?(\?\S+)$/)?.[1]);
    query.delete(OWNER_KEY);
    const isOfLesson = (key) => key === "part" || Work.KEYS.includes(key) || key.startsWith(GUESS_PREFIX);
    if (!this.isAtLesson || ![...query.keys()].some(isOfLesson)) return;
    Work.keep(query); // or a link without work would open on the last student's
    location.search = query;
  }

  /** Replaces the student's work by that of an address. */
  takeWork(query) {
    this.work = new Work(query, () => this.write());
  }

  /** Erases the guesses and the work. */
  erase() {
    this.guesses.erase();
    this.takeWork(new URLSearchParams());
  }

  /** The address of the place, the guesses and the work, without whatever is the default. */
  get href() {
    const query = new URLSearchParams(location.search);
    for (const key of [...query.keys()]) if (key.startsWith(GUESS_PREFIX)) query.delete(key);
    query.delete(OWNER_KEY);
    const { part, revealed, covered, update } = this.place;
    const values = {
      part: part === this.firstPart ? "" : part,
      reveal: Number(revealed),
      cover: Number(covered),
      update,
      ...this.guesses.all,
      ...this.work.all,
    };
    for (const [key, value] of Object.entries(values)) {
      if (value) query.set(key, value);
      else query.delete(key);
    }
    return Object.assign(new URL(location), { search: query }).href;
  }

  write({ addsHistory = false } = {}) {
    if (!this.isAtLesson) return;
    const state = { deck: { round: this.guesses.round } };
    ifAllowed(() => history[addsHistory ? "pushState" : "replaceState"](state, "", this.href));
    this.onWrite();
  }
}
