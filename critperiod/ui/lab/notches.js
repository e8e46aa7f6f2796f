// Hands the scores of every notch, by slider, to sliders.js. It draws nothing.

export default function ({ data }) {
  window.labNotches = data;
  window.onLabNotches?.();
}
