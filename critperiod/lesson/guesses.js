// A student's guesses, as {guess_NAME: choice}. All tabs share them through the browser's storage,
// so they are read afresh at each use.

const GUESS_PREFIX = "guess_";
// Keys in the browser's storage.
const GUESSES_KEY = "critperiod-guesses";
const ROUND_KEY = "critperiod-round";

/**
 * Returns the result of `action`, or nothing if it throws, as storage and history do in a sandboxed
 * frame. The lesson then lives in memory alone.
 */
function ifAllowed(action) {
  try {
    return action();
  } catch {}
}

class Guesses {
  unsaved = {}; // what the storage refused, by its key
  linked = { round: 0, guesses: {} }; // those that came with an address

  /** How often the guesses have been erased. It tells an old address from a current one. */
  get round() {
    return this.read(ROUND_KEY) ?? 0;
  }

  /** The student's own guesses, and a link's for the other questions. */
  get all() {
    const linked = this.linked.round === this.round ? this.linked.guesses : {};
    return { ...linked, ...this.read(GUESSES_KEY) };
  }

  choose(key, choice) {
    this.write(GUESSES_KEY, { ...this.read(GUESSES_KEY), [key]: choice });
  }

  /** Shows an address's guesses in this tab, without storing them: they may be someone else's. */
  takeFromLink(guesses) {
    this.linked = { round: this.round, guesses: { ...this.all, ...guesses } };
  }

  /** Erases the guesses in all tabs, and starts a new round. */
  erase() {
    this.write(GUESSES_KEY, {});
    this.write(ROUND_KEY, this.round + 1);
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
