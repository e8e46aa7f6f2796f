// Connects a ContactSheet to the route of sheet_route.py, and to the Streamlit page around it.
//
// A mark shows at once, and joins a queue that is sent in order until the server has taken it. The
// page's counts and statistics are then out of date. It reruns only when the visitor turns to them.

const RETRIED_STATUSES = [0, 410, 502, 503, 504]; // no connection, no session yet, or no room
const POLL_INTERVAL = 1000; // ms, while a model is at work
const addressValues = () => Object.fromEntries(new URLSearchParams(location.search));
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

class SheetConnection {
  constructor(data) {
    this.data = data;
    this.element = createElement("div");
    this.path = location.pathname;
    this.queue = []; // the changes that the server has not yet taken, the oldest first
    this.version = ""; // of the findings that the sheet has
    this.lostChanges = 0; // that could not be saved, since the visitor's last mark
  }

  /** Posts a request to the route, and returns its reply's content. It throws if that is an error. */
  async ask(ask, indices = [], change = "") {
    const headers = { "X-Owner-Key": window.ownerKey ?? "" };
    const { token } = this.data;
    const body = JSON.stringify({ token, ask, indices, change, findings: this.version });
    const reply = await fetch("sheet", { method: "POST", headers, body }).catch(Response.error);
    const content = await reply.json().catch(() => ({ error: "The server does not answer." }));
    if (content.error) throw Object.assign(new Error(content.error), { status: reply.status });
    return content;
  }

  /** Queues a change of the marks. It promises the indices whose marks were then changed. */
  change(ask, indices) {
    this.lostChanges = 0;
    document.body.classList.add("saving"); // a download waits for that to end
    return new Promise((done) => {
      const id = Math.random().toString(36).slice(2, 14); // by which the server knows a repetition
      this.queue.push({ ask, indices, id, done });
      this.sync();
    });
  }

  /** Sends the queued changes, and fetches the state. It goes on while a model is at work. */
  async sync() {
    this.isStale = true;
    if (this.isSyncing) return;
    this.isSyncing = true;
    clearTimeout(this.poll);
    while (this.queue.length || (this.isStale && this.element.isConnected)) {
      this.isStale = false;
      try {
        await this.exchange(this.queue[0]);
      } catch (error) {
        await this.recover(error);
      }
    }
    document.body.classList.remove("saving");
    this.isSyncing = false;
    if (this !== connection) connection.sync(); // which shows what became of the last changes
    else if (this.isWorking) this.poll = setTimeout(() => this.sync(), POLL_INTERVAL);
  }

  async exchange(change) {
    const listing = this.sheet ? null : await this.ask("listing");
    const state = await this.ask(change?.ask ?? "state", change?.indices, change?.id);
    if (listing) this.build(listing);
    if (change) this.queue.shift();
    const { sheet } = this;
    const [before, rejected] = [sheet.rejected, new Set(state.rejected)];
    for (const { ask, indices = [] } of this.queue) {
      for (const index of indices) rejected[ask === "reject" ? "add" : "delete"](index);
    }
    sheet.showMarks(rejected, state.canUndo || this.queue.length > 0);
    if (state.findings) {
      this.version = state.findings.version;
      sheet.showFindings(state.findings);
    }
    if (listing) this.element.replaceChildren(sheet.element);
    const lost = this.lostChanges ? `Your last marks were not saved: ${this.lostChanges}.` : "";
    const problem = state.problem ?? lost;
    sheet.showStatus(problem || state.progress, problem !== "");
    if (state.entries) {
      dispatchEvent(new CustomEvent("critperiod-entries", { detail: state.entries }));
    }
    const changed = [...before, ...rejected].filter((i) => before.has(i) !== rejected.has(i));
    change?.done(changed);
    if (change || (changed.length && this.isFromOtherTab)) this.pageIsBehind = true;
    this.isWorking = state.progress !== "";
    if (this.pageSaysWorking && !this.isWorking) this.rerun();
    else if (change && this.isPageInUse()) this.rerunSoon();
    this.isFromOtherTab = false;
  }

  /** Shows why a request failed. It is tried again, unless it would be refused again. */
  async recover(error) {
    const message = this.queue.length ? `Marks not yet saved. ${error.message}` : error.message;
    if (this.sheet) this.sheet.showStatus(message, true);
    else this.element.textContent = message;
    // After other pictures have come, the sheet that took this one's place has the same pairs.
    const hasSamePairs = this.data.pairs === connection.data.pairs;
    if (!hasSamePairs || !RETRIED_STATUSES.includes(error.status)) {
      if (this.queue.length) connection.lostChanges += 1;
      return this.queue.shift()?.done([]);
    }
    this.data = { ...this.data, token: connection.data.token };
    this.isStale = true;
    await pause(POLL_INTERVAL);
  }

  build(listing) {
    const run = (index) => {
      this.sheet.dialog.close();
      this.trigger("open", index);
    };
    this.sheet = new ContactSheet(listing, {
      fetchCards: (indices, isEnlarged) => this.ask(isEnlarged ? "enlarged" : "cards", indices),
      mark: (indices, isRejected) => this.change(isRejected ? "reject" : "keep", indices),
      undo: () => this.change("undo"),
      choices: addressValues(),
      onChoice: (name) => this.writeAddress(name !== "find"), // Back does not undo single letters
      action: this.data.hasLab ? { label: "Open in Interventions", run } : null,
      below: { label: "Statistics ↓", run: () => this.scrollPast() },
    });
    this.sheet.element.addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType === "mouse") this.catchUpPage();
    });
  }

  /** Scrolls the page to what follows the sheet, which a wheel over the cards is slow to reach. */
  scrollPast() {
    const top = this.element.getBoundingClientRect().bottom - 100;
    document.querySelector("[data-testid=stMain]").scrollBy({ top, behavior: "smooth" });
  }

  /** Puts the search and the lists' choices into the address, perhaps as a step of the history. */
  writeAddress(isStep = false) {
    if (location.pathname !== this.path) return; // the visitor is on her way to another page
    const address = new URL(location);
    for (const [name, value] of Object.entries(this.sheet?.choices.values ?? {})) {
      if (value) address.searchParams.set(name, value);
      else address.searchParams.delete(name);
    }
    if (address.href === location.href) return;
    history[isStep ? "pushState" : "replaceState"](history.state, "", address);
  }

  /** Whether the visitor has left the sheet, or can see much of the page below it. */
  isPageInUse() {
    const roomBelow = innerHeight - this.element.getBoundingClientRect().bottom;
    return roomBelow > 120 || !this.element.matches(":focus-within");
  }

  rerunSoon() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.catchUpPage(), 800);
  }

  /** Reruns the page if it shows older marks than the sheet. */
  catchUpPage() {
    if (this.queue.length) this.rerunSoon();
    else if (this.pageIsBehind) this.rerun();
  }

  rerun() {
    this.pageIsBehind = this.pageSaysWorking = false;
    if (this.element.isConnected) this.trigger("rerun", Date.now());
  }

  /** Follows what happens on the page, until `signal` aborts. */
  listen(signal) {
    const on = (kind, act) => addEventListener(kind, act, { signal, capture: true, passive: true });
    on("critperiod-scores-chosen", () => this.sync());
    on("popstate", () => location.pathname === this.path && this.sheet?.showChoices(addressValues()));
    on("focus", ({ target }) => {
      if (target !== window) return;
      this.isFromOtherTab = true;
      this.sync();
    });
    for (const kind of ["focusin", "pointerdown", "scroll"]) {
      on(kind, (event) => event.composedPath().includes(this.element) || this.catchUpPage());
    }
    on("keydown", (event) => {
      const isOnPage = event.target.matches("body, [data-testid=stMain]");
      if (!isOnPage || !["ArrowLeft", "ArrowRight"].includes(event.key) || event.altKey) return;
      this.sheet?.moveTo(this.sheet.grid.place);
    });
    const askBeforeLeaving = (event) => this.queue.length && event.preventDefault();
    addEventListener("beforeunload", askBeforeLeaving, { signal });
  }
}

let connection; // it outlasts a rerun, a visit to another page, and a restart of the server
let listeners;

export default function ({ parentElement, data, setTriggerValue }) {
  if (connection?.data.identity !== data.identity) {
    connection?.element.remove();
    connection = new SheetConnection(data);
  }
  Object.assign(connection, { data, trigger: setTriggerValue, pageSaysWorking: data.isWorking });
  if (connection.element.parentNode !== parentElement) {
    parentElement.append(connection.element);
    connection.sheet?.grid.layOut();
  }
  listeners?.abort();
  const ours = (listeners = new AbortController());
  connection.listen(ours.signal);
  connection.writeAddress();
  connection.sync();
  return () => ours.abort();
}
