// What only the browser can do for the lesson: keys, scrolling, and guesses that outlast a link.

const STORE = "critperiod-guesses";
// A presenter's clicker sends PageDown and PageUp. A Streamlit button takes only one shortcut.
const ONWARD = ".st-key-top_reveal button:enabled, .st-key-top_next button";
const BACK = ".st-key-top_back button";
const BUTTONS = { ArrowRight: ONWARD, PageDown: ONWARD, ArrowLeft: BACK, PageUp: BACK };

let lastStop;

function press(event) {
  const button = event.key in BUTTONS && document.querySelector(BUTTONS[event.key]);
  if (!button || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.key.startsWith("Arrow") && event.composedPath()[0].type === "range") return;
  event.preventDefault();
  if (!event.repeat) button.click();
}

function keep({ guesses, afresh }) {
  try {
    const all = { ...(afresh ? {} : JSON.parse(localStorage.getItem(STORE))), ...guesses };
    localStorage.setItem(STORE, JSON.stringify(all));
    return all;
  } catch {
    return guesses; // storage is blocked, and the address still has them
  }
}

export default function ({ data, setTriggerValue }) {
  const all = keep(data);
  if (Object.keys(all).some((key) => !(key in data.guesses))) setTriggerValue("kept", all);
  if (data.stop !== lastStop) document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
  lastStop = data.stop;
  addEventListener("keydown", press, true);
  return () => removeEventListener("keydown", press, true);
}
