// A hosted visitor's side of her workspace. The tab keeps its secret, and the browser its entries:
// her marks, and the uploaders that she has used. Browsers hold these keys, so they must not change.

const SECRET = "critperiod-desk";
const ENTRIES = "critperiod-marks";
const LAST_SENT = "critperiod-sent";

const read = (storage, key) => new Set(storage.getItem(key)?.split(" ").filter(Boolean));
const without = (some, others) => [...some].filter((entry) => !others.has(entry));

// Stores the workspace's changes, and returns those that the workspace lacks. Only changes are
// stored, so a new workspace or another tab loses nothing.
function exchange({ name, entries }) {
  const secret = sessionStorage.getItem(SECRET) ?? name;
  sessionStorage.setItem(SECRET, secret);
  const ours = new Set(entries);
  const last = read(sessionStorage, LAST_SENT);
  const before = last.delete(name) ? last : new Set();
  const stored = read(localStorage, ENTRIES);
  without(before, ours).forEach((entry) => stored.delete(entry));
  without(ours, before).forEach((entry) => stored.add(entry));
  const answer = { secret, name, add: without(stored, ours), remove: without(ours, stored) };
  try {
    localStorage.setItem(ENTRIES, [...stored].join(" "));
    sessionStorage.setItem(LAST_SENT, [name, ...ours].join(" "));
  } catch {
    answer.full = true;
  }
  return answer;
}

let newest; // the workspace's entries with the highest version so far

export default function ({ data, setStateValue }) {
  function report() {
    let answer = { secret: data.name, name: data.name, add: [], remove: [], full: true };
    try {
      answer = exchange(newest);
    } catch {
      // storage is blocked
    }
    const isNews = answer.add.length || answer.remove.length || !!answer.full !== data.full;
    if (isNews || !data.answered) setStateValue("answer", { ...answer, at: Date.now() });
  }
  // The contact sheet changes marks without a run, and passes on the entries that result.
  function onEntries({ detail }) {
    if (detail.name !== newest.name || detail.version <= newest.version) return;
    newest = detail;
    report();
  }
  if (data.name !== newest?.name || data.version >= newest.version) newest = data;
  report();
  addEventListener("critperiod-entries", onEntries);
  return () => removeEventListener("critperiod-entries", onEntries);
}
