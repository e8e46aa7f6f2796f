// For each size of card: its least width, its type's size, the most lines for both texts together,
// the further lines for its reasons, and whether each text has a label before it.
const CARD_SIZES = {
  small: { width: 100, type: 11, lines: 4, reasonLines: 1, hasLabels: false },
  "": { width: 148, type: 12, lines: 6, reasonLines: 3, hasLabels: true },
  large: { width: 280, type: 14, lines: 8, reasonLines: 2, hasLabels: true },
};
const TEXT_CARD_WIDENING = 1.5; // of cards without pictures
const MARK_KEYS = ["x", "delete"];

/**
 * A contact sheet of pairs, on which a reviewer rejects the bad ones.
 *
 * `listing` and the findings are those of `foils/pairs/sheet.py`. The `host` is the page around it:
 * - `fetchCards(indices, isEnlarged)` promises those cards' details.
 * - `mark(indices, isRejected)` stores a mark, which the sheet has already shown.
 * - `undo()` takes back the last change, and promises the indices that this changed.
 * - `choices` has values for the search and the lists, and `onChoice(name)` is told of a change.
 * - `action` may have the `label` of a button for enlarged pictures, and what to `run` on its index.
 * - `below` may have those of a button that leads past the sheet.
 */
class ContactSheet {
  constructor(listing, host) {
    this.listing = listing;
    this.host = host;
    this.rejected = new Set();
    this.isInUse = false; // whether the reviewer has begun with the cards in their present order
    this.choices = new SheetChoices(listing, host.choices ?? {}, (name) => {
      host.onChoice?.(name);
      this.choose(name);
    });
    this.details = new CardDetails(
      (indices) => host.fetchCards(indices, false),
      (index, details) => this.grid.cards.get(index)?.showDetails(details),
    );
    this.grid = new CardGrid({
      measure: (width) => this.measure(width),
      makeCard: (index) => this.makeCard(index, this.room),
      onDraw: (indices) => this.details.want(indices),
    });
    this.build();
    this.listen();
  }

  build() {
    const part = (tag, className, ...children) => createElement(tag, { className }, ...children);
    const button = (label, onclick) => createElement("button", { onclick }, label);
    const key = (name) => createElement("kbd", {}, name);
    this.headline = part("span", "headline");
    this.note = part("span", "note");
    this.summary = part("p", "summary", this.headline, " ", this.note);
    this.tally = part("span", "tally");
    this.status = part("span", "status");
    this.spoken = createElement("div", { className: "spoken", role: "status" });
    this.undoButton = button("Undo", () => this.undo());
    const listsButton = button("Filter and sort", () => {
      listsButton.ariaExpanded = listsButton.ariaExpanded !== "true";
    });
    Object.assign(listsButton, { className: "lists", ariaExpanded: this.choices.isFiltered });
    const { find, ...lists } = this.choices.fields;
    this.sortButton = button("Sort by the new findings", () => this.choose("order"));
    this.allButton = button("", () => this.mark(this.grid.order, !this.areAllRejected));
    this.sortButton.className = "news";
    this.sortButton.hidden = true;
    this.nothing = part("p", "nothing", "No pair fits the search and the filters.");
    this.dialog = createElement("dialog", { ariaLabel: "The pair, enlarged" });
    this.enlargedPlace = part("div", "enlarged");
    this.position = part("span", "tally");
    const { action, below } = this.host;
    this.actionButton = button(action?.label ?? "", () => action.run(this.grid.current));
    this.actionButton.hidden = !action;
    this.dialog.append(
      this.enlargedPlace,
      part(
        "div",
        "tools",
        button("Previous", () => this.moveTo(this.grid.place - 1)),
        button("Next", () => this.moveTo(this.grid.place + 1)),
        this.position,
        this.actionButton,
        button("Close", () => this.dialog.close()),
      ),
    );
    const keys = [key("←"), key("→"), " move ", key("X"), " reject or keep ", key("Enter")];
    keys.push(" enlarge ", key("U"), " undo ", key("/"), " search");
    const strip = part("div", "strip", this.tally, this.allButton, this.sortButton, this.status);
    strip.append(part("span", "keys", ...keys));
    if (below) strip.append(Object.assign(button(below.label, below.run), { className: "below" }));
    this.grid.canvas.ariaDescription = "Arrows move. X rejects or keeps, Enter enlarges, U undoes.";
    this.element = part(
      "section",
      "sheet",
      this.summary,
      part("div", "tools choices", find, listsButton, ...Object.values(lists), this.undoButton),
      part(
        "div",
        "paper",
        strip,
        this.nothing,
        this.grid.element,
      ),
      this.dialog,
      this.spoken,
    );
    this.element.ariaLabel = "Contact sheet";
    this.element.classList.toggle("without-pictures", !this.listing.hasPictures);
  }

  listen() {
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    for (const kind of ["focusin", "pointerdown", "wheel"]) {
      this.grid.element.addEventListener(kind, () => (this.isInUse = true), { passive: true });
    }
    this.grid.canvas.addEventListener("click", ({ target }) => {
      const card = target.closest(".card");
      if (!card) return;
      this.grid.place = this.grid.order.indexOf(Number(card.dataset.index));
      this.grid.draw();
      this.grid.focus();
      if (target.matches(".mark")) this.toggle();
      else if (getSelection().isCollapsed) this.enlarge(); // she may be copying a text
    });
    this.dialog.addEventListener("click", ({ target }) => {
      if (target === this.dialog) this.dialog.close();
      if (target.matches(".mark")) this.toggle();
    });
    this.dialog.addEventListener("close", () => this.grid.focus());
  }

  onKey(event) {
    const { key, target } = event;
    const isCommand = event.ctrlKey || event.metaKey;
    let act;
    if (target.matches("input")) {
      if (["Enter", "ArrowDown"].includes(key) && !event.isComposing) act = () => this.moveTo(0);
    } else if (isCommand || event.altKey) {
      if (isCommand && key === "z") act = () => this.undo();
    } else if (!target.matches("select")) {
      act = this.actionOf(key.length === 1 ? key.toLowerCase() : key, target);
    }
    event.stopPropagation(); // or the page would take a typed letter for a shortcut of its own
    if (!act) return;
    event.preventDefault();
    if (!(event.repeat && MARK_KEYS.includes(key.toLowerCase()))) act(); // held, it would flicker
  }

  /** Returns what a key does while `target` has the focus, if anything. */
  actionOf(key, target) {
    if (key === "u") return () => this.undo();
    if (key === "/") return () => this.choices.fields.find.select();
    if (!target.closest(".card, dialog")) return;
    const place = this.grid.placeAfter(key);
    if (place !== undefined) return () => this.moveTo(place);
    if (MARK_KEYS.includes(key.toLowerCase())) return () => this.toggle();
    if ((key === "Enter" || key === " ") && !target.matches("button")) {
      return () => (this.dialog.open ? this.dialog.close() : this.enlarge());
    }
  }

  /** Shows new findings. Once the reviewer has begun, only the cards below her view move. */
  showFindings(findings) {
    this.findings = findings;
    this.needsLook = new Set(findings.needsLook);
    const { grid, summary } = this;
    const mustStay = this.isInUse || grid.element.scrollTop > 0 || grid.element.matches(":hover");
    // A note that became a line shorter would pull all cards up.
    summary.style.minHeight = mustStay ? `${summary.getBoundingClientRect().height}px` : "";
    this.headline.textContent = findings.headline;
    this.note.textContent = findings.note;
    this.choices.showFindings(findings);
    const best = this.choices.select(this.rejected);
    const seen = new Set(mustStay && grid.columns ? grid.order.slice(0, grid.endOfView) : []);
    grid.show([...seen, ...best.filter((index) => !seen.has(index))], false);
    this.sortButton.hidden = grid.order.every((index, place) => index === best[place]);
    this.refresh();
  }

  /** Shows the marks as they are stored. No card moves or goes until the reviewer chooses anew. */
  showMarks(rejected, canUndo) {
    this.rejected = new Set(rejected);
    this.undoButton.ariaDisabled = !canUndo; // `disabled` would drop the focus
    if (this.findings) this.refresh();
  }

  /** Shows a line about work in progress, or about a problem. */
  showStatus(text, isProblem = false) {
    if (isProblem && text !== this.status.textContent) this.spoken.textContent = text;
    this.status.textContent = text;
    this.status.classList.toggle("problem", isProblem);
  }

  /** Shows the cards for these values of the search and the lists. */
  showChoices(values) {
    const before = this.choices.values;
    this.choices.values = values;
    for (const [name, value] of Object.entries(this.choices.values)) {
      if (value !== before[name]) this.choose(name);
    }
  }

  /** Acts on a change of the field with this name. */
  choose(name) {
    if (name === "cards") return this.grid.layOut();
    this.dialog.close(); // Back may get here, and a mark would then miss the enlarged pair
    this.isInUse = false;
    this.sortButton.hidden = true;
    this.grid.show(this.choices.select(this.rejected), true);
    this.refresh();
    this.spoken.textContent = this.tally.textContent;
  }

  moveTo(place) {
    this.grid.moveTo(place);
    if (this.dialog.open) this.enlarge();
  }

  toggle() {
    const index = this.grid.current;
    this.mark([index], !this.rejected.has(index));
  }

  mark(indices, isRejected) {
    for (const index of indices) this.rejected[isRejected ? "add" : "delete"](index);
    this.undoButton.ariaDisabled = false;
    this.isInUse = true;
    this.refresh();
    this.host.mark(indices, isRejected);
    this.spoken.textContent = `${isRejected ? "Rejected" : "Kept"} ${this.nameOf(indices)}.`;
  }

  /** Takes back the last change, and goes to its card. */
  async undo() {
    const changed = await this.host.undo();
    const place = changed.length === 1 ? this.grid.order.indexOf(changed[0]) : -1;
    if (place >= 0) this.moveTo(place);
    this.spoken.textContent = changed.length ? `Undone: ${this.nameOf(changed)}.` : "";
  }

  /** Shows the current pair in the dialog: at once with its small pictures, then with large ones. */
  async enlarge() {
    const { current, place, order } = this.grid;
    const card = (this.enlarged = this.makeCard(current));
    Object.assign(card.element, { tabIndex: -1, role: "group" });
    card.markButton.tabIndex = 0;
    this.enlargedPlace.replaceChildren(card.element);
    this.position.textContent = `Card ${this.counted(place + 1)} of ${this.counted(order.length)}`;
    if (!this.dialog.open) this.dialog.showModal();
    card.element.focus();
    await new Promise((resume) => setTimeout(resume, 80)); // a held key passes over many pairs
    if (card !== this.enlarged) return;
    const [details] = await this.host.fetchCards([current], true).catch(() => []);
    if (!details || card !== this.enlarged) return;
    card.showDetails(details);
    this.actionButton.disabled = details.pictures.some(({ problem }) => problem);
  }

  /** Brings the counts, the buttons and the drawn cards up to date. */
  refresh() {
    const [shown, all] = [this.grid.order.length, this.listing.ids.length];
    const some = shown < all ? `${this.counted(shown)} of ${this.counted(all)} shown · ` : "";
    const [kept, rejected] = [all - this.rejected.size, this.rejected.size].map(this.counted);
    const left = this.findings.needsLook.filter((index) => !this.rejected.has(index)).length;
    const toDo = left < this.needsLook.size ? ` · ${this.counted(left)} left to look at` : "";
    this.tally.textContent = `${some}${kept} kept · ${rejected} rejected${toDo}`;
    this.nothing.hidden = shown > 0;
    this.allButton.hidden = !shown || !this.choices.isFiltered;
    const verb = this.areAllRejected ? "Keep" : "Reject";
    this.allButton.textContent = `${verb} the ${this.counted(shown)} shown`;
    for (const card of this.grid.cards.values()) this.showState(card);
    if (this.enlarged) this.showState(this.enlarged);
  }

  get areAllRejected() {
    return this.grid.order.every((index) => this.rejected.has(index));
  }

  /** Sizes the cards for a grid of this width. Their texts get the lines that most of them need. */
  measure(width) {
    const { hasPictures } = this.listing;
    const sizeName = this.choices.values.cards;
    const { hasLabels, reasonLines, ...size } = CARD_SIZES[sizeName];
    const least = size.width * (hasPictures ? 1 : TEXT_CARD_WIDENING) + CardGrid.GAP;
    const columns = Math.max(1, Math.floor((width + CardGrid.GAP) / least));
    const cardWidth = (width + CardGrid.GAP) / columns - CardGrid.GAP;
    const type = size.type + (hasPictures ? 0 : 1);
    const font = `${type}px ${getComputedStyle(this.element).fontFamily}`;
    const padding = hasPictures ? 0 : 16;
    const counter = new LineCounter(font, cardWidth - padding - 3); // a little, for rounding
    const lines = Math.min(size.lines, 2 * this.usualLines(counter) + 1) + reasonLines;
    this.room = { lines, reasonLines, hasLabels, counter };
    const lengths = { type, line: Math.round(1.25 * type), edge: 26, picture: 0 };
    if (hasPictures) lengths.picture = Math.round(0.66 * cardWidth);
    const { style, dataset } = this.grid.canvas;
    for (const [name, pixels] of Object.entries(lengths)) {
      style.setProperty(`--${name}`, `${pixels}px`);
    }
    dataset.size = sizeName;
    const margins = 12;
    const words = this.room.lines * lengths.line + margins;
    return { columns, height: lengths.edge + lengths.picture + words };
  }

  /** Returns the median number of lines that a sample of the captions take. */
  usualLines(counter) {
    const { captions } = this.listing;
    const step = Math.ceil(captions.length / 100);
    const sample = captions.filter((_, index) => index % step === 0);
    const lines = sample.map((caption) => counter.count([`${LABELS.caption} `, caption]));
    return lines.sort((one, other) => one - other)[Math.floor(lines.length / 2)];
  }

  makeCard(index, room) {
    const card = new PairCard(this.pairAt(index), room);
    const details = this.details.known.get(index);
    if (details) card.showDetails(details);
    this.showState(card);
    return card;
  }

  showState(card) {
    const { index } = card.pair;
    card.showState({
      isRejected: this.rejected.has(index),
      needsLook: this.needsLook.has(index),
      reasons: (this.findings.reasons[index] ?? []).map(([, words]) => words),
      score: this.findings.scores[index],
    });
  }

  pairAt(index) {
    const { ids, captions, foils } = this.listing;
    return { index, id: ids[index], caption: captions[index], foil: foils[index] };
  }

  nameOf(indices) {
    const { length } = indices;
    return length === 1 ? `pair ${this.listing.ids[indices[0]]}` : `${this.counted(length)} pairs`;
  }

  counted(number) {
    return number.toLocaleString("en");
  }
}
