// A download button serves what the last run knew, so a value typed just before would be missed.
// A click therefore asks for one more run, and is repeated when that has ended.

const BUTTON = "[data-testid=stDownloadButton] button";
const FIELD = "input[type=number], input[type=text]:not([role=combobox])";
const PATIENCE = 3000; // ms, for a field that turns out not to change the address

let askForRun;
let waiting; // the click that is held back
let typedAt; // the address at the time of the last typing

function noteTyping(event) {
  if (event.target.matches(FIELD)) typedAt = location.href;
}

// Asks for a run once the typed value is in the address, since an earlier run would undo the typing,
// and once the contact sheet has sent its marks.
function askWhenReady(held) {
  const isTyped = typedAt === location.href && Date.now() - held.click < PATIENCE;
  if (isTyped || document.querySelector(".saving .st-key-contact_sheet")) {
    setTimeout(askWhenReady, 30, held);
    return;
  }
  typedAt = undefined;
  if (held === waiting) askForRun("click", held.click);
}

// Holds back a click on a download button.
function hold(event) {
  const button = event.isTrusted && event.target.closest(BUTTON);
  if (!button) return;
  event.stopPropagation();
  button.focus(); // which commits a field; a tap alone may not
  const key = button.closest("[class*=st-key-]")?.className.match(/st-key-\S+/)[0];
  waiting = { click: Date.now(), button, key };
  setTimeout(askWhenReady, 50, waiting);
}

// Repeats a held click once the page has finished its run.
function release(held) {
  if (held !== waiting) return;
  if (!document.querySelector("[data-test-script-state=notRunning]")) {
    setTimeout(release, 30, held);
    return;
  }
  const again = document.querySelector(`.${CSS.escape(held.key)} ${BUTTON}`);
  waiting = undefined;
  (held.button.isConnected ? held.button : again)?.click();
}

export default function ({ data, setStateValue }) {
  askForRun = setStateValue;
  if (waiting && data.click === waiting.click) release(waiting);
  addEventListener("click", hold, true);
  addEventListener("input", noteTyping, true);
  return () => {
    removeEventListener("click", hold, true);
    removeEventListener("input", noteTyping, true);
  };
}
