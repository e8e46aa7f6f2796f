/**
 * Returns the things that the playground suggests trying.
 *
 * `start` and `goal` hold values of controls, by the controls' names. Choosing a task sets those of
 * `start`. Its `moral` replaces its `instruction` once those of `goal` are at least that far.
 */
function playgroundTasks({ steps, model }) {
  const frameAt = (step) => steps.indexOf(step);
  const borrowing = layerNumbers(model).map((layer) => [sliderName("early", "donor", layer), 100]);
  return [
    {
      title: "Make Early forget",
      start: { frame: frameAt(300) },
      instruction:
        "At step 300, Early passes. Drag the training slider, below the curves, to 310.",
      goal: { frame: frameAt(310) },
      moral: "Ten control steps made Early fail most puzzles. Drag on: does the tail help?",
    },
    {
      title: "Blindfold Late",
      start: { frame: frameAt(600) },
      instruction: "At step 600, Late passes. Switch off one layer at a time. Which does it need?",
      goal: { [sliderName("late", "zero", 0)]: 100 },
      moral: "At 600, Late fails nearly all puzzles without layer 0. It can spare layer 1 or 2.",
    },
    {
      title: "Give Early what Late sees",
      start: { frame: frameAt(600) },
      instruction:
        "At step 600, Early fails. Drag its three “Patch” sliders all the way to the left.",
      goal: Object.fromEntries(borrowing),
      moral: "With what Late sees, Early passes most puzzles again. Other twins can differ.",
    },
  ];
}
