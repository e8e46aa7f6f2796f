// Shows the lesson's slides. The part, its reveal and the guesses are in the address.

const GUESS = "guess_"; // starts the keys of guesses in the address
const OWNER_KEY = "key"; // a secret of the app, which must not stay in the address
const PLAYGROUND = "playground";
const FRAME_MS = 700;
// A presenter's clicker sends PageDown and PageUp.
const DIRECTIONS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };

const DECK = `<header><h1 tabindex="-1"></h1><select aria-label="Go to a part"></select></header>
  <progress aria-hidden="true"></progress>
  <div class="slide"><div class="words" aria-live="polite"></div><figure></figure></div>
  <nav aria-label="Lesson"><button class="again plain">Start again</button>
    <button class="back">Back</button><button class="reveal">Reveal</button>
    <button class="next">Next</button></nav>`;

class Deck {
  // `load` gives a promise of a bundle, by its name. Only the app has a `file` to offer.
  constructor({ titles, slides }, { load, file }) {
    Object.assign(this, { titles, slides, load, file, names: Object.keys(titles) });
    this.root = createElement("div", { className: "deck", innerHTML: DECK });
    this.guesses = new Guesses();

    const list = this.find("select");
    list.append(...this.names.map((name, n) => new Option(`${n + 1}. ${titles[name]}`, name)));
    list.onchange = () => this.go(list.value, false, this.keyed); // the arrows go on choosing
    list.onpointerdown = () => (this.keyed = false);
    this.find(".back").onclick = () => this.step(-1);
    this.find(".reveal").onclick = () => this.step(1);
    this.find(".next").onclick = () => this.go(this.names[this.index + 1], false);
    this.find(".again").onclick = () => {
      this.guesses.erase();
      this.playground = null;
      this.go(this.names[0], false);
    };
    const save = { href: file, download: "lesson.html", textContent: "Save as one file" };
    if (file) this.find(".again").after(createElement("a", save));
  }

  open(parent) {
    this.close();
    const shown = this.root.parentNode === parent; // the app opens it again at each rerun
    if (!shown) parent.append(this.root);
    this.path = location.pathname;
    this.listening = new AbortController();
    const options = { capture: true, signal: this.listening.signal };
    addEventListener("keydown", (event) => this.press(event), options);
    addEventListener("popstate", () => this.arrive(), options);
    addEventListener("pageshow", ({ persisted }) => persisted && this.refresh(), options);
    addEventListener("storage", ({ key }) => [GUESSES, ROUND].includes(key) && this.refresh(), options);
    if (!shown || !history.state?.deck) this.arrive();
  }

  close() {
    this.listening?.abort();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  get index() {
    return this.names.indexOf(this.part);
  }

  // Takes the place from the address. Going back neither takes a guess back nor restores an erased one.
  arrive() {
    if (location.pathname !== this.path) return; // another page of the app
    const query = new URLSearchParams(location.search);
    const given = Object.fromEntries([...query].filter(([key]) => key.startsWith(GUESS)));
    const ours = history.state?.deck; // or else it came from a link, or from the app's menu
    const erased = ours && ours.round < this.guesses.round;
    if (!erased) this.guesses.takeFromLink(given);
    if (ours || query.has("part") || !this.part) {
      this.part = query.get("part") || this.names[0];
      this.revealed = query.get("reveal") === "1";
    }
    this.covered = query.get("cover") === "1";
    this.update = Number(query.get("update"));
    this.refresh();
  }

  // Brings the address and the slide up to date, as after a guess in another tab.
  refresh() {
    this.write("replaceState");
    this.show();
  }

  write(how) {
    if (location.pathname !== this.path) return;
    const query = new URLSearchParams(location.search);
    for (const key of [...query.keys()]) if (key.startsWith(GUESS)) query.delete(key);
    query.delete(OWNER_KEY);
    const part = this.index !== 0 && this.part;
    const place = { part, reveal: +this.revealed, cover: +this.covered, update: this.update };
    for (const [key, value] of Object.entries({ ...place, ...this.guesses.all })) {
      if (value) query.set(key, value);
      else query.delete(key);
    }
    const address = Object.assign(new URL(location), { search: query });
    ifAllowed(() => history[how]({ deck: { round: this.guesses.round } }, "", address));
  }

  go(part, revealed, keepFocus = false) {
    const moved = part !== this.part;
    Object.assign(this, { part, revealed, update: 0, lost: "" });
    // A frame shares its history with the page around it, whose Back button must still leave.
    this.write(window === window.top ? "pushState" : "replaceState");
    this.show();
    for (let box = this.root; box; box = box.parentElement) box.scrollTop = 0;
    if (!keepFocus) this.find(revealed && !moved ? ".next" : "h1").focus({ preventScroll: true });
  }

  // Each part has two stops, its question and its answer. The playground has one.
  step(direction) {
    const stop = 2 * this.index + this.revealed + direction;
    const last = 2 * (this.names.length - 1);
    if (stop >= 0 && stop <= last) this.go(this.names[stop >> 1], stop % 2 === 1);
  }

  press(event) {
    const direction = DIRECTIONS[event.key];
    this.keyed = true;
    if (!direction || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const needsArrows = event.target.closest?.("[type=range], select, .playground, [role=menu]");
    if (needsArrows && event.key.startsWith("Arrow")) return;
    event.preventDefault();
    if (!event.repeat) this.step(direction);
  }

  // An address may also give a part's number, or a term, which leads to where it is explained.
  resolve() {
    const asked = this.part.trim().toLowerCase();
    const explains = (stop) => (name) =>
      this.slides[name]?.[stop].words.toLowerCase().includes(`<dfn>${asked}</dfn>`);
    const named = this.names.find((name, n) => [name, `${n + 1}`].includes(asked));
    const found = named ?? this.names.find(explains("ask")) ?? this.names.find(explains("tell"));
    this.lost = found ? "" : `The lesson has no part “${this.part.slice(0, 40)}”.`;
    this.part = found ?? this.names[0];
    this.revealed = named ? this.revealed : explains("tell")(found);
    this.write("replaceState");
  }

  loadSlides() {
    this.loading ??= this.load("slides").then(
      (slides) => {
        Object.assign(this, { slides, complete: true });
        if (this.awaited) this.show();
      },
      () => {
        this.loading = null; // the next move tries again
        if (this.awaited) this.fail(this.find(".words"));
      },
    );
  }

  fail(place) {
    const again = createElement("button", { onclick: () => this.show() }, "Try again");
    place.replaceChildren(createElement("p", {}, "The server does not answer."), again);
    this.root.setAttribute("aria-busy", false);
  }

  show() {
    if (this.complete && this.index < 0) this.resolve();
    this.revealed &&= this.part !== PLAYGROUND;
    const { part, revealed, index, names } = this;
    const slide = index >= 0 && this.slides[part];
    this.awaited = !slide && part !== PLAYGROUND;
    this.root.dataset.part = part;
    this.root.setAttribute("aria-busy", this.awaited);
    this.find("h1").textContent = this.titles[names[Math.max(index, 0)]];
    this.find("select").value = part;
    Object.assign(this.find("progress"), { value: index + 1, max: names.length });
    this.find(".back").disabled = index <= 0 && !revealed;
    this.find(".reveal").disabled = revealed || part === PLAYGROUND;
    this.find(".next").disabled = part === PLAYGROUND;

    const [words, figure] = [this.find(".words"), this.find("figure")];
    words.textContent = this.awaited ? "Loading…" : "";
    figure.replaceChildren();
    this.loadSlides();
    if (part === PLAYGROUND) this.showPlayground(figure);
    else if (slide) this.showSlide(slide, words, figure);
  }

  showSlide(slide, words, figure) {
    const stop = slide[this.revealed ? "tell" : "ask"];
    words.innerHTML = stop.words;
    if (this.lost) words.prepend(createElement("p", { className: "wrong" }, this.lost));
    const panels = createElement("div", { className: "panels", innerHTML: stop.figure });
    figure.append(...(stop.frames.length ? [this.film(stop.frames, panels)] : []), panels);
    if (stop.caption) figure.append(this.caption(stop));
    if (this.revealed) {
      words.prepend(...slide.questions.map((question) => this.judged(question)));
      const links = slide.links.map(([text, href]) => createElement("a", { href }, text));
      if (this.file && links.length) words.append(createElement("p", { className: "links" }, ...links));
    } else if (slide.questions[0].picture) {
      words.append(this.cover(slide.questions, panels));
    } else {
      const [question] = slide.questions;
      words.append(createElement("p", { className: "prompt" }, question.prompt), this.choices(question));
    }
  }

  guess({ name, choices }) {
    const given = this.guesses.all[GUESS + name];
    return Object.hasOwn(choices, given) ? choices[given] : undefined;
  }

  // Plain buttons: a second click changes nothing, and the arrow keys stay free.
  choices(question) {
    const group = createElement("div", { className: "choices" });
    group.setAttribute("role", "group");
    group.setAttribute("aria-label", question.prompt);
    const mark = () => {
      const chosen = this.guess(question)?.label;
      for (const each of group.children) each.setAttribute("aria-pressed", each.textContent === chosen);
    };
    for (const [value, { label }] of Object.entries(question.choices)) {
      const onclick = () => {
        this.guesses.choose(GUESS + question.name, value);
        this.write("replaceState");
        mark();
      };
      group.append(createElement("button", { onclick }, label));
    }
    mark();
    return group;
  }

  judged(question) {
    const [guess, right] = [this.guess(question), question.choices[question.right]];
    const prompt = question.prompt + (question.picture ? ": " : " ");
    const told = createElement("p", { className: "answer" }, prompt, createElement("b", {}, `${right.label}.`));
    if (guess === right) {
      told.append(createElement("span", { className: "right" }, createElement("b", {}, "You guessed right.")));
    } else if (guess) {
      const verdict = createElement("b", {}, `You guessed “${guess.label}”, which is wrong.`);
      told.append(createElement("span", { className: "wrong" }, verdict, ` ${guess.why_not}`));
    }
    return told;
  }

  // Questions that each have a picture, and the switch that covers those.
  cover(questions, panels) {
    const draw = () => {
      const posed = questions.map((question) => {
        const innerHTML = `<h2>${question.prompt}</h2>${question[this.covered ? "covered" : "picture"]}`;
        return createElement("div", { className: "panel", innerHTML }, this.choices(question));
      });
      panels.replaceChildren(...posed);
    };
    const onchange = ({ target }) => {
      this.covered = target.checked;
      this.write("replaceState");
      draw();
    };
    draw();
    const box = createElement("input", { type: "checkbox", checked: this.covered, onchange });
    return createElement("label", {}, box, " Cover the pictures");
  }

  caption({ caption, numbers }) {
    const href = `data:text/csv;charset=utf-8,${encodeURIComponent(numbers)}`;
    const save = createElement("a", { href, download: `${this.part}.csv` }, "Save the numbers");
    return createElement("figcaption", {}, `${caption} `, numbers ? save : "");
  }

  film(frames, panels) {
    const value = Math.max(0, frames.findIndex(({ step }) => step === this.update));
    const slider = createElement("input", { type: "range", max: frames.length - 1, value });
    slider.setAttribute("aria-label", "Update");
    const button = createElement("button");
    const label = createElement("span");
    const player = new FilmPlayer({
      button,
      slider,
      frameMs: FRAME_MS,
      describeFrame: (index) => frames[index].label,
      drawFrame: (index) => {
        label.textContent = frames[index].label;
        panels.innerHTML = frames[index].html;
      },
      onRest: (index) => {
        this.update = frames[index].step;
        this.write("replaceState");
      },
    });
    // Only someone who came by keyboard wants the arrows for the slider.
    for (const kind of ["pointerup", "touchend"]) {
      slider.addEventListener(kind, () => setTimeout(() => button.focus()));
    }
    player.draw();
    return createElement("div", { className: "film" }, button, slider, label);
  }

  // It is made once, so that it is as it was left.
  async showPlayground(figure) {
    if (this.playground) return figure.append(this.playground);
    this.root.setAttribute("aria-busy", true);
    figure.append("Loading the models…");
    const loaded = await this.load(PLAYGROUND).catch(() => null);
    if (this.part !== PLAYGROUND || this.playground) return; // the visitor has moved meanwhile
    if (!loaded) return this.fail(figure);
    const inner = createElement("div");
    figure.replaceChildren((this.playground = createElement("div", { className: "playground" })));
    this.playground.attachShadow({ mode: "open" }).append(createElement("style", {}, loaded.style), inner);
    await mountPlayground(inner, loaded.data).catch((error) => {
      const notice = createElement("p", {}, `The playground cannot start. ${error.message}`);
      notice.setAttribute("role", "alert");
      inner.replaceChildren(notice);
    });
    this.root.setAttribute("aria-busy", this.awaited);
  }
}
