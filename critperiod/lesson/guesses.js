// A student's guesses, as {guess_NAME: choice}. All tabs share them through the browser's storage,
// so they are read afresh at each use.

const GUESSES = "critperiod-guesses";
const ROUND = "critperiod-round";

// In a sandboxed frame, storage and history throw. The lesson then lives in memory alone.
function ifAllowed(action) {
  try {
    return action();
  } catch {}
}

class Guesses {
  unsaved = {}; // what the storage refused, by its key
  linked = { round: 0, guesses: {} };

  /** How often the guesses have been erased. It tells an old address from a current one. */
  get round() {
    return this.read(ROUND) ?? 0;
  }

  /** The student's own guesses, and a link's for the other questions. */
  get all() {
    const linked = this.linked.round === this.round ? this.linked.guesses : {};
    return { ...linked, ...this.read(GUESSES) };
  }

  choose(key, choice) {
    this.write(GUESSES, { ...this.read(GUESSES), [key]: choice });
  }

  /** Shows an address's guesses in this tab, without storing them: they may be someone else's. */
  takeFromLink(guesses) {
    this.linked = { round: this.round, guesses: { ...this.all, ...guesses } };
  }

  erase() {
    this.write(GUESSES, {});
    this.write(ROUND, this.round + 1);
  }

  read(key) {
    return this.unsaved[key] ?? ifAllowed(() => JSON.parse(localStorage.getItem(key)));
  }

  write(key, value) {
    try {
      localStorage.setItem(key, JSON.stringify(value));
      delete this.unsaved[key];
    } catch {
      this.unsaved[key] = value;
    }
  }
}
