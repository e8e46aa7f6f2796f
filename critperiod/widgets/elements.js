/** Returns a new element with these properties and children. */
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Returns an arrow key's step as [down, right], or nothing for another key. */
function arrowDirection({ key, altKey, metaKey }) {
  const steps = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  return altKey || metaKey ? undefined : steps[key]; // with those, an arrow means Back
}

/** Writes a whole number with commas between its thousands. */
function withCommas(number) {
  return number.toLocaleString("en-US");
}
