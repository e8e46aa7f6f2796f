// Moves through the lesson's parts, and keeps the student's place and guesses in the address.

const OWNER_KEY = "key"; // a secret of the app, which must not stay in the address
const PLAYGROUND = "playground";
// A presenter's clicker sends PageDown and PageUp.
const DIRECTIONS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };

const DECK_HTML = `<header><h1 tabindex="-1"></h1><select aria-label="Go to a part"></select></header>
  <progress aria-hidden="true"></progress>
  <div class="slide"><div class="words" aria-live="polite"></div><figure></figure></div>
  <nav aria-label="Lesson"><button class="again plain">Start again</button>
    <button class="back">Back</button><button class="reveal">Reveal</button>
    <button class="next">Next</button></nav>`;

class Deck {
  /**
   * The first argument is the `initial_data` of deck.py. `load(name)` returns a promise of a
   * bundle. Only the app gives a `fileUrl`, at which the lesson can be saved as one file.
   */
  constructor({ titles, slides }, { load, fileUrl }) {
    Object.assign(this, { titles, slides, load, fileUrl });
    this.parts = Object.keys(titles);
    // `update` is the step at which a slide's film stands.
    this.place = { part: "", revealed: false, covered: false, update: 0 };
    this.guesses = new Guesses();
    this.root = createElement("div", { className: "deck", innerHTML: DECK_HTML });

    const list = this.find("select");
    list.append(...this.parts.map((part, n) => new Option(`${n + 1}. ${titles[part]}`, part)));
    // The list keeps the focus of someone who uses keys, so that she can go on choosing.
    list.onchange = () => this.goTo(list.value, { keepFocus: this.usesKeyboard });
    list.onpointerdown = () => (this.usesKeyboard = false);
    this.find(".back").onclick = () => this.step(-1);
    this.find(".reveal").onclick = () => this.step(1);
    this.find(".next").onclick = () => this.goTo(this.parts[this.index + 1]);
    this.find(".again").onclick = () => {
      this.guesses.erase();
      this.playground = null;
      this.goTo(this.parts[0]);
    };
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
    // The app's menu names no part, and then the lesson resumes where it was.
    if (entry || query.has("part") || !place.part) {
      place.part = query.get("part") || this.parts[0];
      place.revealed = query.get("reveal") === "1";
    }
    place.covered = query.get("cover") === "1";
    place.update = Number(query.get("update"));
    this.refresh();
  }

  /** Writes the place and the guesses into the address, and leaves out whatever is the default. */
  writeAddress({ addsHistory = false } = {}) {
    if (location.pathname !== this.path) return;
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
    };
    for (const [key, value] of Object.entries(values)) {
      if (value) query.set(key, value);
      else query.delete(key);
    }
    const address = Object.assign(new URL(location), { search: query });
    const state = { deck: { round: this.guesses.round } };
    ifAllowed(() => history[addsHistory ? "pushState" : "replaceState"](state, "", address));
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

  /** Goes one screen on or back. A part has two, its question and its answer; the playground one. */
  step(direction) {
    const screen = 2 * this.index + Number(this.place.revealed) + direction;
    const lastScreen = 2 * (this.parts.length - 1);
    if (screen < 0 || screen > lastScreen) return;
    this.goTo(this.parts[Math.floor(screen / 2)], { revealed: screen % 2 === 1 });
  }

  handleKey(event) {
    const direction = DIRECTIONS[event.key];
    this.usesKeyboard = true;
    if (!direction || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const needsArrows = event.target.closest?.("[type=range], select, .playground, [role=menu]");
    if (needsArrows && event.key.startsWith("Arrow")) return;
    event.preventDefault();
    if (!event.repeat) this.step(direction);
  }

  /** Finds the part that an address gives by its number, or by a term that the part defines. */
  resolvePart() {
    const { place, parts } = this;
    const wanted = place.part.trim().toLowerCase();
    const defines = (part, screen) =>
      Boolean(this.slides[part]?.[screen].words.toLowerCase().includes(`<dfn>${wanted}</dfn>`));
    const named = parts.find((part, n) => wanted === part || wanted === `${n + 1}`);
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
    const isPlayground = place.part === PLAYGROUND;
    if (isPlayground) place.revealed = false;
    const slide = index >= 0 ? this.slides[place.part] : undefined;
    this.awaitsSlide = !slide && !isPlayground;
    this.root.dataset.part = place.part;
    this.root.setAttribute("aria-busy", this.awaitsSlide);
    this.find("h1").textContent = this.titles[parts[Math.max(index, 0)]];
    this.find("select").value = place.part;
    Object.assign(this.find("progress"), { value: index + 1, max: parts.length });
    this.find(".back").disabled = index <= 0 && !place.revealed;
    this.find(".reveal").disabled = place.revealed || isPlayground;
    this.find(".next").disabled = isPlayground;

    const words = this.find(".words");
    const figure = this.find("figure");
    words.textContent = this.awaitsSlide ? "Loading…" : "";
    figure.replaceChildren();
    this.loadSlides();
    if (isPlayground) {
      this.showPlayground(figure);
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

  /** Shows the playground. It is made only once, so that it stays as the student left it. */
  async showPlayground(figure) {
    if (this.playground) return figure.append(this.playground);
    this.root.setAttribute("aria-busy", true);
    figure.append("Loading the models…");
    const bundle = await this.load(PLAYGROUND).catch(() => null);
    if (this.place.part !== PLAYGROUND || this.playground) return; // the student has moved meanwhile
    if (!bundle) return this.showFailure(figure);
    this.playground = createElement("div", { className: "playground" });
    const style = createElement("style", {}, bundle.style);
    const content = createElement("div");
    this.playground.attachShadow({ mode: "open" }).append(style, content);
    figure.replaceChildren(this.playground);
    await mountPlayground(content, bundle.data).catch((error) => {
      const notice = createElement("p", {}, `The playground cannot start. ${error.message}`);
      notice.setAttribute("role", "alert");
      content.replaceChildren(notice);
    });
    this.root.setAttribute("aria-busy", this.awaitsSlide);
  }
}
