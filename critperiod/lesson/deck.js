// Moves through the lesson's parts, and loads each. address.js keeps the place, and deck_view.js
// draws it.

// The parts that are no slides. Each function takes the part's bundle and returns its activity:
// an `element`, and if it has something to reveal, `draw()`, `awaitsReveal` and `reveal()`.
const ACTIVITIES = new Map([
  ["design", (data, options) => new Designer(data, options)],
  ["playground", openPlayground],
]);
// A presenter's clicker sends PageDown and PageUp.
const DIRECTIONS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
const ARROW_USERS = "input:not([type=checkbox]), select, .playground, [role=menu]";

class Deck {
  // For each Work, its activities by part. Each is made once, so it stays as the student left it.
  #activitiesByWork = new WeakMap();

  /**
   * The first argument is the bundle "opening" of deck.py. `load(name)` returns a promise of a
   * bundle. Only the app gives a `fileUrl`, at which the lesson can be saved as one file.
   */
  constructor({ titles, main, withQuestions, slides }, { load, fileUrl }) {
    Object.assign(this, { titles, withQuestions, slides, load, showsLinks: Boolean(fileUrl) });
    const optional = Object.keys(titles).filter((part) => !main.includes(part));
    this.parts = [...main, ...optional];
    this.address = new LessonAddress(main[0], () => {
      this.view.withdrawLink(); // it is out of date
      this.updateButtons();
    });
    this.place = this.address.place;
    this.view = new DeckView({ titles, main, optional, fileUrl });
    this.connectControls();
  }

  connectControls() {
    const { view } = this;
    const list = view.find("select");
    // The list keeps the focus of someone who uses keys, so that she can go on choosing.
    list.onchange = () => this.goTo(list.value, { keepFocus: this.usesKeyboard });
    list.onpointerdown = () => (this.usesKeyboard = false);
    view.find(".back").onclick = () => this.step(-1);
    view.find(".reveal").onclick = () => this.step(1);
    view.find(".next").onclick = () => this.goTo(this.parts[this.index + 1]);
    view.find(".again").onclick = (event) => this.startAgain(event);
    view.find(".again").onblur = () => (view.asksToErase = false);
    view.find(".share").onclick = () => view.offerLink(this.address.href);
    view.find(".my-link input").onblur = () => view.withdrawLink();
  }

  /** Shows the deck in `parent`, and starts to listen. The app calls this again at each rerun. */
  open(parent) {
    this.close();
    const isShown = this.view.root.parentNode === parent;
    if (!isShown) parent.append(this.view.root);
    this.address.path = location.pathname;
    ifAllowed(() => (history.scrollRestoration = "manual")); // after Back too, a part opens at its top
    this.listeners = new AbortController();
    const listen = (kind, listener) =>
      addEventListener(kind, listener, { capture: true, signal: this.listeners.signal });
    listen("keydown", (event) => this.handleKey(event));
    listen("paste", ({ clipboardData }) => this.address.openPasted(clipboardData.getData("text")));
    listen("popstate", () => this.followAddress());
    listen("pageshow", ({ persisted }) => {
      if (persisted) this.refresh();
    });
    listen("storage", ({ key }) => {
      if (key === GUESSES_KEY || key === ROUND_KEY) this.refresh();
    });
    if (!isShown || !this.address.entry) this.followAddress();
  }

  /** Stops listening to the keys and the address. */
  close() {
    this.listeners?.abort();
  }

  /** The current part's index, or -1 while the address gives something other than a part's name. */
  get index() {
    return this.parts.indexOf(this.place.part);
  }

  get activities() {
    const { work } = this.address;
    if (!this.#activitiesByWork.has(work)) this.#activitiesByWork.set(work, new Map());
    return this.#activitiesByWork.get(work);
  }

  followAddress() {
    if (!this.address.isAtLesson) return;
    this.address.read();
    this.refresh();
    this.view.scrollToTop();
  }

  /** Erases the guesses and the work. If the student has run a design, it asks first. */
  startAgain({ detail: clicks }) {
    const isConfirmed = this.view.asksToErase && clicks <= 1; // a double click confirms nothing
    this.view.asksToErase = Boolean(this.address.work.get("tried")) && !isConfirmed;
    if (this.view.asksToErase) return;
    this.address.erase();
    this.goTo(this.parts[0]);
  }

  /** Brings the address and the slide up to date, as after a guess in another tab. */
  refresh() {
    this.address.write();
    this.show();
  }

  goTo(part, { revealed = false, keepFocus = false } = {}) {
    const onlyReveals = revealed && part === this.place.part;
    Object.assign(this.place, { part, revealed, update: 0 });
    this.notice = "";
    // A frame shares its history with the page around it, whose Back button must still leave.
    this.address.write({ addsHistory: window === window.top });
    this.show();
    this.view.scrollToTop();
    if (!keepFocus) this.view.find(onlyReveals ? ".next" : "h1").focus({ preventScroll: true });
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
    this.address.write();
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
        if (this.awaitsSlide) this.view.drawFailure(this.view.words, () => this.show());
      },
    );
  }

  /** Shows the current place, once its slide or its activity has been loaded. */
  show() {
    if (this.hasAllSlides && this.index < 0) this.resolvePart();
    const { place, index, view } = this;
    const isActivity = ACTIVITIES.has(place.part);
    if (index >= 0 && !this.withQuestions.includes(place.part)) place.revealed = false;
    const slide = index >= 0 ? this.slides[place.part] : undefined;
    this.awaitsSlide = !slide && !isActivity;
    view.drawFrame(place.part, { isActivity, goTo: (part) => this.goTo(part) });
    this.updateButtons();
    this.loadSlides();
    if (isActivity) this.showActivity(place.part);
    else if (slide) this.showSlide(slide);
    else view.drawLoading(view.words);
  }

  updateButtons() {
    const { part, revealed } = this.place;
    const canGoBack = this.index > 0 || revealed;
    this.view.drawButtons(part, { canGoBack, awaitsReveal: this.awaitsReveal });
  }

  showSlide(slide) {
    const { place, address, view, showsLinks } = this;
    const options = { slide, place, guesses: address.guesses, showsLinks };
    const slideView = new SlideView({ ...options, onChange: () => address.write() });
    slideView.draw(view.words, view.figure, this.notice);
  }

  async showActivity(part) {
    const { activities, view, showsLinks } = this;
    const { work } = this.address;
    if (!activities.has(part)) {
      view.drawLoading(view.figure);
      const bundle = await this.load(part).catch(() => null);
      if (bundle && !activities.has(part)) {
        activities.set(part, await ACTIVITIES.get(part)(bundle, { work, showsLinks }));
      }
      const hasMovedOn = this.place.part !== part || this.address.work !== work;
      if (hasMovedOn) return;
      if (!bundle) return view.drawFailure(view.figure, () => this.show());
    }
    view.drawActivity(activities.get(part));
    this.updateButtons();
  }
}
