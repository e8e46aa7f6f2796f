// Keeps a page's live parts in step with its controls. The script of each begins with this one.
//
// The visitor's moves are numbered. A part is stale while it shows an older move than the newest,
// and one request at a time asks the route to redraw the stale parts. When the visitor lets go, the
// position also goes to Streamlit, which writes it into the address.
//
// Every component's `data` has the page's `token`, the id of the script's `run`, and the number of
// the move that the address holds, `writtenMove`.

const live = (window.live ??= {
  RETRIED_STATUSES: [0, 410, 502, 503, 504], // no connection, no session yet, or no room
  slowPartsDueAt: 0,

  /** Starts afresh if `data` comes from another page, and catches up with the address. */
  sync({ token, writtenMove }) {
    if (token !== this.token) {
      this.token = token;
      this.newestMove = 0;
      this.sentMove = 0; // the newest move that Streamlit was sent
      this.isHeld = false; // whether a pointer or key is still down
      this.hasLeftPage = false;
      this.parts = new Map();
      this.controls = new Map();
      this.tasks = new Map();
    }
    this.newestMove = Math.max(this.newestMove, writtenMove);
    this.sentMove = Math.max(this.sentMove, writtenMove);
  },

  /**
   * Registers a control, and returns the position to show: that of `data`, unless the visitor has
   * moved on since. A control that `isRebuilt` has another layout, which no earlier position fits.
   */
  addControl(name, element, data, isRebuilt = false) {
    this.sync(data);
    const hasMovedOn = !isRebuilt && data.writtenMove < this.newestMove && this.controls.has(name);
    const position = hasMovedOn ? this.controls.get(name).position : data.position;
    this.controls.set(name, { element, position });
    return position;
  },

  /** Registers a part, and shows its first HTML. Only a `quick` part follows all of a drag. */
  addPart(name, element, data, html, quick) {
    this.sync(data);
    element.innerHTML = html;
    const { writtenMove } = data;
    this.parts.set(name, { element, quick, shownMove: writtenMove, writtenMove });
    setTimeout(() => this.redrawStaleParts()); // once its neighbors have been added too
  },

  /** Shows a part that is a component by itself. */
  showPart(parent, data) {
    const element = parent.querySelector(".part") ?? document.createElement("div");
    parent.append(Object.assign(element, { className: "part" }));
    this.addPart(data.name, element, data, data.html, data.quick);
  },

  /** Sends positions to Streamlit by `send` from now on. Returns a function that cleans up. */
  connect(data, send) {
    this.sync(data);
    // A run that began before the last release may have swallowed it.
    if (data.run !== this.run) this.sentMove = data.writtenMove;
    this.run = data.run;
    this.send = send;
    this.writeAddress();
    const listeners = new AbortController();
    const { signal } = listeners;
    // Whatever the visitor does next must find the address up to date.
    for (const kind of ["pointerdown", "keydown"]) {
      addEventListener(kind, () => this.writeAddress(), { capture: true, signal });
    }
    // After Back or Forward a move belongs to the page that was left. A new token follows.
    addEventListener("popstate", () => (this.hasLeftPage = true), { signal });
    return () => {
      listeners.abort();
      this.showNotice("");
    };
  },

  /** Records a control's new position, and has the parts redrawn for it. */
  move(name, position) {
    const control = this.controls.get(name);
    if (!control) return; // it is left over from the page before
    control.position = position;
    this.newestMove += 1;
    this.isHeld = true;
    this.hasLeftPage = false;
    queueMicrotask(() => this.redrawStaleParts());
  },

  /** Records that the visitor has let go, and writes the address soon. */
  release() {
    this.isHeld = false;
    clearTimeout(this.timer);
    // Stale parts are redrawn first, since Streamlit keeps the browser busy whenever a script runs.
    const delay = this.markStaleParts().length ? 250 : 0;
    this.timer = setTimeout(() => this.writeAddress(), delay);
  },

  writeAddress() {
    if (this.isHeld || this.hasLeftPage || this.sentMove >= this.newestMove || !this.send) return;
    this.sentMove = this.newestMove;
    this.send("moved", this.currentMove());
  },

  /** Returns the newest move's number, and the position of each control on the page. */
  currentMove() {
    const shown = [...this.controls].filter(([, { element }]) => element.isConnected);
    const position = Object.fromEntries(shown.map(([name, control]) => [name, control.position]));
    return { number: this.newestMove, position };
  },

  /** Fades whatever is out of date, and returns the stale parts as [name, part]. */
  markStaleParts() {
    const shown = [...this.parts].filter(([, { element }]) => element.isConnected);
    const isStale = (part) => part.shownMove < this.newestMove;
    for (const [, part] of shown) part.element.classList.toggle("waiting", isStale(part));
    const awaitsRerun = shown.some(([, part]) => part.writtenMove < this.newestMove);
    document.body.classList.toggle("lagging", awaitsRerun);
    return shown.filter(([, part]) => isStale(part));
  },

  /** Asks the route for the stale parts, again and again until none is left. */
  async redrawStaleParts() {
    const stale = this.markStaleParts();
    if (this.isRequesting) return;
    if (!stale.length) return this.showNotice("");
    const began = performance.now();
    const quick = stale.filter(([, part]) => part.quick);
    const skipsSlowParts = this.isHeld && quick.length > 0 && began < this.slowPartsDueAt;
    const requested = skipsSlowParts ? quick : stale;
    const move = this.currentMove();

    this.isRequesting = true;
    const { reply, content } = await this.request(move, requested.map(([name]) => name));
    // A rerun may have replaced some parts meanwhile.
    const remaining = requested.filter(([name, part]) => this.parts.get(name) === part);
    this.showNotice(remaining.length && content.error ? content.error : "");
    if (reply.ok && !content.error) {
      for (const [name, part] of remaining) {
        if (name in content) part.element.innerHTML = content[name];
        part.shownMove = move.number;
      }
      // During a drag, the slow parts get a third of the time at most.
      const now = performance.now();
      if (!skipsSlowParts) this.slowPartsDueAt = now + 2 * (now - began);
      if (!this.markStaleParts().length) {
        requestAnimationFrame(() => setTimeout(() => this.writeAddress())); // after the next paint
      }
    } else if (reply.ok || this.RETRIED_STATUSES.includes(reply.status)) {
      await this.pause();
    } else if (remaining.length && move.number === this.newestMove) {
      this.isRequesting = false;
      return; // the same request would be refused again
    }
    this.isRequesting = false;
    this.redrawStaleParts();
  },

  /**
   * Has the page's tasks answered, beside the requests for parts. Each task, by its name, has a
   * `question`, the element that is its `owner`, and a function to `show` each reply. That is given
   * null when the replies so far no longer hold, because the question or its `subject` has changed.
   */
  askInBackground(subject, tasks) {
    for (const [name, task] of Object.entries(tasks)) {
      const key = JSON.stringify([subject, task.question]);
      const earlier = this.tasks.get(name);
      const isSame = earlier?.key === key && earlier.owner === task.owner;
      if (!isSame) task.show(null);
      if (!isSame || earlier.hasFailed) this.tasks.set(name, { ...task, key, steps: 0 });
    }
    this.runTasks();
  },

  /** Asks for one step at a time of the task that has had the fewest, until all are done. */
  async runTasks() {
    if (this.isRunningTasks) return;
    this.isRunningTasks = true;
    for (;;) {
      const isOpen = ([, task]) => !task.isDone && !task.hasFailed && task.owner.isConnected;
      const [next] = [...this.tasks].filter(isOpen).sort(([, a], [, b]) => a.steps - b.steps);
      if (!next) break;
      const [name, task] = next;
      const question = { number: 0, position: task.question, background: true };
      const { reply, content } = await this.request(question, [name]);
      if (this.RETRIED_STATUSES.includes(reply.status)) await this.pause();
      else if (!content[name]) task.hasFailed = true; // the page's next run asks again
      else if (this.tasks.get(name) === task) {
        task.show(content[name]);
        Object.assign(task, { isDone: content[name].isDone, steps: task.steps + 1 });
      }
    }
    this.isRunningTasks = false;
  },

  /** Waits a moment before a request is repeated, and not equally long in every browser. */
  pause() {
    return new Promise((resume) => setTimeout(resume, 500 + 1000 * Math.random()));
  },

  /** Posts a move to the route. The reply's content is each part's HTML by name, or an `error`. */
  async request(move, parts) {
    const headers = { "X-Owner-Key": window.ownerKey ?? "" };
    const body = JSON.stringify({ ...move, token: this.token, parts });
    const reply = await fetch("live", { method: "POST", headers, body }).catch(Response.error);
    const content = await reply.json().catch(() => ({ error: "The server does not answer." }));
    return { reply, content };
  },

  showNotice(message) {
    this.notice ??= Object.assign(document.createElement("div"), { id: "live", role: "status" });
    if (!this.notice.isConnected) document.body.append(this.notice);
    if (this.notice.textContent !== message) this.notice.textContent = message;
  },
});
