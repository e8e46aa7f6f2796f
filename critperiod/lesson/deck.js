// Moves through the lesson's parts, and keeps the student's place, guesses and work in the address.

const OWNER_KEY = "key"; // a secret of the app, which must not stay in the address
// The parts that are no slides. Each function takes the part's bundle and returns its activity:
// an `element`, and if it has something to reveal, `draw()`, `awaitsReveal` and `reveal()`.
const ACTIVITIES = new Map([
  ["design", (data, options) => new Designer(data, options)],
  ["playground", openPlayground],
]);
// A presenter's clicker sends PageDown and PageUp.
const DIRECTIONS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
const ARROW_USERS = "input:not([type=checkbox]), select, .playground, [role=menu]";

const START_AGAIN = "Start again";
const DECK_HTML = `<header><h1 tabindex="-1"></h1><span class="position"></span>
    <span class="parts"><select aria-label="Go to a part"></select></span></header>
  <progress aria-hidden="true"></progress>
  <div class="slide"><div class="words" aria-live="polite"></div><figure></figure></div>
  <div class="deeper"></div>
  <nav aria-label="Lesson"><button class="again plain">${START_AGAIN}</button>
    <button class="share plain">Copy my link</button><input readonly hidden aria-label="My link">
    <button class="back">Back</button><button class="reveal">Reveal</button>
    <button class="next">Next</button></nav>`;

class Deck {
  /**
   * The first argument is the bundle "opening" of deck.py. `load(name)` returns a promise of a
   * bundle. Only the app gives a `fileUrl`, at which the lesson can be saved as one file.
   */
  constructor({ titles, main, withQuestions, slides }, { load, fileUrl }) {
    Object.assign(this, { titles, main, withQuestions, slides, load, fileUrl });
    this.optional = Object.keys(titles).filter((part) => !main.includes(part));
    this.parts = [...main, ...this.optional];
    // `update` is the step at which a slide's film stands.
    this.place = { part: "", revealed: false, covered: false, update: 0 };
    this.guesses = new Guesses();
    this.root = createElement("div", { className: "deck", innerHTML: DECK_HTML });

    const list = this.find("select");
    const group = (label, parts) =>
      createElement("optgroup", { label }, ...parts.map((part) => new Option(titles[part], part)));
    list.append(group("The lesson", main), group("Going deeper (optional)", this.optional));
    // The list keeps the focus of someone who uses keys, so that she can go on choosing.
    list.onchange = () => this.goTo(list.value, { keepFocus: this.usesKeyboard });
    list.onpointerdown = () => (this.usesKeyboard = false);
    this.find(".back").onclick = () => this.step(-1);
    this.find(".reveal").onclick = () => this.step(1);
    this.find(".next").onclick = () => this.goTo(this.parts[this.index + 1]);
    this.find(".again").onclick = (event) => this.startAgain(event);
    this.find(".again").onblur = () => (this.find(".again").textContent = START_AGAIN);
    this.find(".share").onclick = () => this.offerLink();
    if (fileUrl) {
      const save = { href: fileUrl, download: "lesson.html" };
      this.find(".again").after(createElement("a", save, "Save as one file"));
    }
  }

  /** Shows the deck in `parent`, and starts to listen. The app calls this again at each rerun. */
  open(parent) {
    this.close();
    const isShown = this.root.parentNode === parent;
    if (!isShown) parent.append(this.root);
    this.path = location.pathname;
    this.listeners = new AbortController();
    const listen = (kind, listener) =>
      addEventListener(kind, listener, { capture: true, signal: this.listeners.signal });
    listen("keydown", (event) => this.handleKey(event));
    listen("popstate", () => this.readAddress());
    listen("pageshow", ({ persisted }) => {
      if (persisted) this.refresh();
    });
    listen("storage", ({ key }) => {
      if (key === GUESSES_KEY || key === ROUND_KEY) this.refresh();
    });
    if (!isShown || !history.state?.deck) this.readAddress();
  }

  /** Stops listening to the keys and the address. */
  close() {
    this.listeners?.abort();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  /** The current part's index, or -1 while the address gives something other than a part's name. */
  get index() {
    return this.parts.indexOf(this.place.part);
  }

  /** Takes the place from the address. Back neither undoes a guess nor restores an erased one. */
  readAddress() {
    if (location.pathname !== this.path) return; // another page of the app
    const { place } = this;
    const query = new URLSearchParams(location.search);
    const entry = history.state?.deck; // there is none after a link, or the app's menu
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
      place.part = query.get("part") || this.parts[0];
      place.revealed = query.get("reveal") === "1";
    }
    place.covered = query.get("cover") === "1";
    place.update = Number(query.get("update"));
    this.refresh();
  }

  /** Erases the guesses and the work. If the student has run a design, it asks first. */
  startAgain({ target, detail: clicks }) {
    if (this.work.get("tried") && (target.textContent === START_AGAIN || clicks > 1)) {
      target.textContent = "Erase my designs?";
      return;
    }
    target.textContent = START_AGAIN;
    this.guesses.erase();
    this.takeWork(new URLSearchParams());
    this.goTo(this.parts[0]);
  }

  /** Replaces the student's work by that of an address. */
  takeWork(query) {
    this.activities = new Map(); // each is made once, so that it stays as the student left it
    this.work = new Work(query, () => {
      this.writeAddress();
      this.drawButtons();
    });
  }

  /** The address of the place, the guesses and the work, without whatever is the default. */
  get address() {
    const query = new URLSearchParams(location.search);
    for (const key of [...query.keys()]) if (key.startsWith(GUESS_PREFIX)) query.delete(key);
    query.delete(OWNER_KEY);
    const { part, revealed, covered, update } = this.place;
    const values = {
      part: this.index === 0 ? "" : part,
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

  writeAddress({ addsHistory = false } = {}) {
    if (location.pathname !== this.path) return;
    const { address } = this;
    this.find("nav input").hidden = true;
    const state = { deck: { round: this.guesses.round } };
    ifAllowed(() => history[addsHistory ? "pushState" : "replaceState"](state, "", address));
  }

  /** Copies the address, and shows it selected, since many frames and sites forbid copying. */
  offerLink() {
    const box = Object.assign(this.find("nav input"), { value: this.address, hidden: false });
    box.select();
    navigator.clipboard?.writeText(box.value).catch(() => {});
  }

  /** Brings the address and the slide up to date, as after a guess in another tab. */
  refresh() {
    this.writeAddress();
    this.show();
  }

  goTo(part, { revealed = false, keepFocus = false } = {}) {
    const onlyReveals = revealed && part === this.place.part;
    Object.assign(this.place, { part, revealed, update: 0 });
    this.notice = "";
    // A frame shares its history with the page around it, whose Back button must still leave.
    this.writeAddress({ addsHistory: window === window.top });
    this.show();
    for (let box = this.root; box; box = box.parentElement) box.scrollTop = 0;
    if (!keepFocus) this.find(onlyReveals ? ".next" : "h1").focus({ preventScroll: true });
  }

  /** Whether the current part still hides an answer. */
  get awaitsReveal() {
    const { part, revealed } = this.place;
    if (this.withQuestions.includes(part)) return !revealed;
    return Boolean(this.activities.get(part)?.awaitsReveal);
  }

  /** Goes one screen on or back. A part with a question has two, the second being its answer. */
  step(direction) {
    const { part, revealed } = this.place;
    const neighbor = this.parts[this.index + direction];
    if (direction > 0 && this.awaitsReveal) {
      if (ACTIVITIES.has(part)) this.activities.get(part).reveal();
      else this.goTo(part, { revealed: true });
    } else if (direction < 0 && revealed) {
      this.goTo(part);
    } else if (neighbor) {
      this.goTo(neighbor, { revealed: direction < 0 && this.withQuestions.includes(neighbor) });
    }
  }

  handleKey(event) {
    const direction = DIRECTIONS[event.key];
    this.usesKeyboard = true;
    if (!direction || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const needsArrows = event.target.closest?.(ARROW_USERS);
    if (needsArrows && event.key.startsWith("Arrow")) return;
    event.preventDefault();
    if (!event.repeat) this.step(direction);
  }

  /** Finds the part that an address gives by its number, or by a term that the part defines. */
  resolvePart() {
    const { place, parts } = this;
    const wanted = place.part.trim().toLowerCase();
    const defines = (part, screen) =>
      Boolean(this.slides[part]?.[screen]?.words.toLowerCase().includes(`<dfn>${wanted}</dfn>`));
    const named = Object.keys(this.titles).find((part, n) => [part, `${n + 1}`].includes(wanted));
    const found =
      named ??
      parts.find((part) => defines(part, "ask")) ??
      parts.find((part) => defines(part, "tell"));
    this.notice = found ? "" : `The lesson has no part “${place.part.slice(0, 40)}”.`;
    place.part = found ?? parts[0];
    if (!named) place.revealed = defines(found, "tell");
    this.writeAddress();
  }

  loadSlides() {
    this.loading ??= this.load("slides").then(
      (slides) => {
        this.slides = slides;
        this.hasAllSlides = true;
        if (this.awaitsSlide) this.show();
      },
      () => {
        this.loading = null; // the next move tries again
        if (this.awaitsSlide) this.showFailure(this.find(".words"));
      },
    );
  }

  showFailure(element) {
    const retry = createElement("button", { onclick: () => this.show() }, "Try again");
    element.replaceChildren(createElement("p", {}, "The server does not answer."), retry);
    this.root.setAttribute("aria-busy", false);
  }

  /** Draws the current place. */
  show() {
    if (this.hasAllSlides && this.index < 0) this.resolvePart();
    const { place, index, parts } = this;
    const isActivity = ACTIVITIES.has(place.part);
    if (index >= 0 && !this.withQuestions.includes(place.part)) place.revealed = false;
    const slide = index >= 0 ? this.slides[place.part] : undefined;
    this.awaitsSlide = !slide && !isActivity;
    this.root.dataset.part = place.part;
    this.root.setAttribute("aria-busy", this.awaitsSlide);
    this.find("h1").textContent = this.titles[parts[Math.max(index, 0)]];
    this.find("select").value = place.part;
    this.drawProgress();
    this.drawOptionalParts();
    this.drawButtons();

    const words = this.find(".words");
    const figure = this.find("figure");
    this.find(".slide").classList.toggle("whole", isActivity);
    words.textContent = this.awaitsSlide ? "Loading…" : "";
    figure.replaceChildren();
    this.loadSlides();
    if (isActivity) {
      this.showActivity(place.part, figure);
    } else if (slide) {
      const view = new SlideView({
        slide,
        place,
        guesses: this.guesses,
        onChange: () => this.writeAddress(),
        showsLinks: Boolean(this.fileUrl),
      });
      view.draw(words, figure, this.notice);
    }
  }

  /** Shows how far the student is along the main route, or along the optional parts. */
  drawProgress() {
    const isOptional = this.optional.includes(this.place.part);
    const route = isOptional ? this.optional : this.main;
    const value = Math.max(route.indexOf(this.place.part), 0) + 1;
    Object.assign(this.find("progress"), { value, max: route.length });
    this.find(".position").textContent = isOptional ? "Optional" : `${value} of ${route.length}`;
  }

  drawButtons() {
    const { part, revealed } = this.place;
    this.find(".back").disabled = this.index <= 0 && !revealed;
    this.find(".reveal").disabled = !this.awaitsReveal;
    this.find(".next").disabled = part === this.parts.at(-1);
    this.find(".next").textContent = part === this.main.at(-1) ? "Go deeper" : "Next";
  }

  /** Draws a button for each optional part, at the end of the main route. */
  drawOptionalParts() {
    const button = (part) =>
      createElement("button", { onclick: () => this.goTo(part) }, this.titles[part]);
    const offer = [createElement("b", {}, "Going deeper:"), ...this.optional.map(button)];
    this.find(".deeper").replaceChildren(...(this.place.part === this.main.at(-1) ? offer : []));
  }

  async showActivity(part, figure) {
    const { activities, work } = this;
    if (!activities.has(part)) {
      this.root.setAttribute("aria-busy", true);
      figure.append("Loading…");
      const bundle = await this.load(part).catch(() => null);
      if (bundle && !activities.has(part)) {
        const options = { work, showsLinks: Boolean(this.fileUrl) };
        activities.set(part, await ACTIVITIES.get(part)(bundle, options));
      }
      if (this.place.part !== part || this.work !== work) return; // the student has moved meanwhile
      if (!bundle) return this.showFailure(figure);
    }
    figure.replaceChildren(activities.get(part).element);
    activities.get(part).draw?.();
    this.root.setAttribute("aria-busy", false);
    this.drawButtons();
  }
}
