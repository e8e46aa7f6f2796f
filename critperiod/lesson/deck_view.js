// Draws the deck: its title, its list of parts and its buttons, and between them a part.

const START_AGAIN = "Start again";
const LOCAL_HOSTS = ["", "localhost", "127.0.0.1", "[::1]"]; // a file has no host
const LOCAL_LINK_ADVICE = "Your teacher opens the lesson, and pastes your link onto the page.";
const DECK_HTML = `<header><h1 tabindex="-1"></h1><span class="position"></span>
    <span class="parts"><select aria-label="Go to a part"></select></span></header>
  <progress aria-hidden="true"></progress>
  <div class="slide"><div class="words" aria-live="polite"></div><figure></figure></div>
  <div class="deeper"></div>
  <nav aria-label="Lesson"><button class="again plain">${START_AGAIN}</button>
    <button class="share plain">Copy my link</button>
    <div class="my-link" hidden><p role="status"></p><input readonly aria-label="My link"></div>
    <button class="back">Back</button><button class="reveal">Reveal</button>
    <button class="next">Next</button></nav>`;

class DeckView {
  /**
   * `titles` has every part's title, and `main` and `optional` are lists of parts.
   * Only the app gives a `fileUrl`, at which the lesson can be saved as one file.
   */
  constructor({ titles, main, optional, fileUrl }) {
    Object.assign(this, { titles, main, optional });
    this.root = createElement("div", { className: "deck", innerHTML: DECK_HTML });
    this.words = this.find(".words");
    this.figure = this.find("figure");
    const group = (label, parts) =>
      createElement("optgroup", { label }, ...parts.map((part) => new Option(titles[part], part)));
    this.find("select").append(group("The lesson", main), group("Going deeper (optional)", optional));
    if (fileUrl) {
      const save = { href: fileUrl, download: "lesson.html" };
      this.find(".again").after(createElement("a", save, "Save as one file"));
    }
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  /** Draws all that surrounds a part, and empties its room. `goTo(part)` serves the buttons. */
  drawFrame(part, { isActivity, goTo }) {
    const { titles, main } = this;
    this.root.dataset.part = part;
    this.find("h1").textContent = titles[Object.hasOwn(titles, part) ? part : main[0]];
    this.find("select").value = part;
    this.drawProgress(part);
    this.drawOptionalParts(part, goTo);
    this.find(".slide").classList.toggle("whole", isActivity);
    this.words.replaceChildren();
    this.figure.replaceChildren();
    this.root.setAttribute("aria-busy", false);
  }

  /** Shows how far the student is along the main route, or along the optional parts. */
  drawProgress(part) {
    const isOptional = this.optional.includes(part);
    const route = isOptional ? this.optional : this.main;
    const value = Math.max(route.indexOf(part), 0) + 1;
    Object.assign(this.find("progress"), { value, max: route.length });
    this.find(".position").textContent = isOptional ? "Optional" : `${value} of ${route.length}`;
  }

  /** Draws a button for each optional part, at the end of the main route. */
  drawOptionalParts(part, goTo) {
    const button = (each) => createElement("button", { onclick: () => goTo(each) }, this.titles[each]);
    const offer = [createElement("b", {}, "Going deeper:"), ...this.optional.map(button)];
    this.find(".deeper").replaceChildren(...(part === this.main.at(-1) ? offer : []));
  }

  drawButtons(part, { canGoBack, awaitsReveal }) {
    this.find(".back").disabled = !canGoBack;
    this.find(".reveal").disabled = !awaitsReveal;
    this.find(".next").disabled = part === this.optional.at(-1);
    this.find(".next").textContent = part === this.main.at(-1) ? "Go deeper" : "Next";
  }

  /** Whether "Start again" has turned into a question, which a second click confirms. */
  get asksToErase() {
    return this.find(".again").textContent !== START_AGAIN;
  }

  set asksToErase(asks) {
    this.find(".again").textContent = asks ? "Erase my designs?" : START_AGAIN;
  }

  /** Copies a link and says so. It also shows it selected, since many frames and sites forbid copying. */
  async offerLink(href) {
    const status = this.find(".my-link p");
    status.replaceChildren();
    this.find(".my-link").hidden = false;
    const field = Object.assign(this.find(".my-link input"), { value: href });
    field.focus({ preventScroll: true });
    field.select();
    const isCopied = await navigator.clipboard?.writeText(href).then(() => true, () => false);
    const words = isCopied ? "Copied. Hand it in." : "Copy this link, and hand it in.";
    const isLocal = LOCAL_HOSTS.includes(new URL(href).hostname);
    status.replaceChildren(createElement("b", {}, words), isLocal ? ` ${LOCAL_LINK_ADVICE}` : "");
  }

  withdrawLink() {
    this.find(".my-link").hidden = true;
  }

  drawLoading(element) {
    element.replaceChildren("Loading…");
    this.root.setAttribute("aria-busy", true);
  }

  drawFailure(element, tryAgain) {
    const retry = createElement("button", { onclick: tryAgain }, "Try again");
    element.replaceChildren(createElement("p", {}, "The server does not answer."), retry);
    this.root.setAttribute("aria-busy", false);
  }

  drawActivity(activity) {
    this.figure.replaceChildren(activity.element);
    activity.draw?.();
    this.root.setAttribute("aria-busy", false);
  }

  scrollToTop() {
    for (let box = this.root; box; box = box.parentElement) box.scrollTop = 0;
  }
}
