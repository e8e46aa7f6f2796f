// What a page's controls and live parts share; each one's script begins with this.
//
// Moves are numbered. A part is stale while it shows an older move than the newest, and one request
// at a time asks the route for the stale ones. A release also goes to Streamlit, for the address.

const live = (window.live ??= {
  RETRIED: [0, 410, 502, 503, 504], // no connection, no session yet, or no room
  restDue: 0,

  join({ token, written }) {
    if (token !== this.token) {
      Object.assign(this, { token, moved: 0, sent: 0, held: false, left: false });
      Object.assign(this, { parts: new Map(), controls: new Map() });
    }
    this.moved = Math.max(this.moved, written);
    this.sent = Math.max(this.sent, written);
  },

  // Gives the position to show: the page's, unless the visitor has moved on since.
  control(name, element, data, fits = true) {
    this.join(data);
    const own = fits && data.written < this.moved && this.controls.get(name)?.position;
    this.controls.set(name, { element, position: own || structuredClone(data.position) });
    return this.controls.get(name).position;
  },

  part(name, element, data, html, quick) {
    this.join(data);
    element.innerHTML = html;
    this.parts.set(name, { element, quick, shows: data.written, written: data.written });
    setTimeout(() => this.ask()); // once its neighbors have joined
  },

  showPart(parent, data) {
    const element = parent.querySelector(".part") ?? document.createElement("div");
    parent.append(Object.assign(element, { className: "part" }));
    this.part(data.name, element, data, data.html, data.quick);
  },

  listen(data, send) {
    this.join(data);
    // A run that began before the last release may have swallowed it.
    if (data.run !== this.run) this.sent = data.written;
    Object.assign(this, { send, run: data.run });
    this.write();
    // Whatever the visitor does next must find the address up to date.
    const shown = new AbortController();
    for (const kind of ["pointerdown", "keydown"]) {
      addEventListener(kind, () => this.write(), { capture: true, signal: shown.signal });
    }
    // After Back or Forward a move belongs to the page that was left. A new token follows.
    addEventListener("popstate", () => (this.left = true), { signal: shown.signal });
    return () => (shown.abort(), this.tell(""));
  },

  // A control has changed its position, in place.
  move() {
    this.moved += 1;
    Object.assign(this, { held: true, left: false });
    queueMicrotask(() => this.ask());
  },

  // The answer is drawn first, since Streamlit keeps the browser busy whenever a script runs.
  release() {
    this.held = false;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.write(), this.stale().length ? 250 : 0);
  },

  write() {
    if (this.held || this.left || this.sent >= this.moved || !this.send) return;
    this.sent = this.moved;
    this.send("moved", this.newest());
  },

  newest() {
    const shown = [...this.controls].filter(([, { element }]) => element.isConnected);
    const position = Object.fromEntries(shown.map(([name, each]) => [name, each.position]));
    return { number: this.moved, position };
  },

  stale() {
    const shown = [...this.parts].filter(([, { element }]) => element.isConnected);
    for (const [, part] of shown) part.element.classList.toggle("waiting", part.shows < this.moved);
    const lagging = shown.some(([, part]) => part.written < this.moved);
    document.body.classList.toggle("lagging", lagging);
    return shown.filter(([, part]) => part.shows < this.moved);
  },

  async ask() {
    const stale = this.stale();
    if (this.asking) return;
    if (!stale.length) return this.tell("");
    const [began, quick] = [performance.now(), stale.filter(([, part]) => part.quick)];
    const asked = this.held && quick.length && began < this.restDue ? quick : stale;
    const question = { ...this.newest(), token: this.token, parts: asked.map(([name]) => name) };
    this.asking = true;
    const headers = { "X-Owner-Key": window.ownerKey ?? "" };
    const request = { method: "POST", headers, body: JSON.stringify(question) };
    const reply = await fetch("live", request).catch(Response.error);
    const drawn = await reply.json().catch(() => ({ error: "The server does not answer." }));
    const current = asked.filter(([name, part]) => this.parts.get(name) === part);
    this.tell((current.length && drawn.error) || "");
    if (reply.ok && !drawn.error) {
      for (const [name, part] of current) {
        if (name in drawn) part.element.innerHTML = drawn[name];
        part.shows = question.number;
      }
      // During a drag, the slower parts get a third of the time at most.
      if (asked === stale) this.restDue = 3 * performance.now() - 2 * began;
      if (!this.stale().length) requestAnimationFrame(() => setTimeout(() => this.write()));
    } else if (reply.ok || this.RETRIED.includes(reply.status)) {
      await new Promise((resume) => setTimeout(resume, 500 + 1000 * Math.random()));
    } else if (current.length && question.number === this.moved) {
      return (this.asking = false); // the same question would be refused again
    }
    this.asking = false;
    this.ask();
  },

  tell(message) {
    this.notice ??= Object.assign(document.createElement("div"), { id: "live", role: "status" });
    if (!this.notice.isConnected) document.body.append(this.notice);
    if (this.notice.textContent !== message) this.notice.textContent = message;
  },
});
