/**
 * Returns the things that the playground suggests trying.
 *
 * Choosing a task sets the controls of `start`, and focuses its `control`. A moral replaces the
 * `instruction` only while it holds: within its `steps`, with its `fullEdits` and no other edit.
 * The twins' layers are shown only for a task that `needsLayers`, so the first screen is simple.
 */
function playgroundTasks({ steps, model }) {
  const frameAt = (step) => steps.indexOf(step);
  const blindfold = sliderName("late", "zero", 0);
  const patches = layerNumbers(model).map((layer) => sliderName("early", "donor", layer));
  return [
    {
      title: "Make Early forget",
      start: { frame: frameAt(300) },
      control: "frame",
      instruction: "At step 300, Early passes. Drag the knob under the curves to 310.",
      morals: [
        {
          steps: [310, 600],
          fullEdits: [],
          text: "Ten control steps made Early fail most puzzles. Drag on: does the tail help?",
        },
        {
          steps: [625, 625],
          fullEdits: [],
          text: "The tail has begun, and Early is recovering. Drag on.",
        },
        {
          steps: [650, 1400],
          fullEdits: [],
          text: "The tail brought the skill back: both twins pass most puzzles.",
        },
      ],
    },
    {
      title: "Blindfold Late",
      start: { frame: frameAt(600) },
      control: blindfold,
      needsLayers: true,
      instruction: "At step 600, Late passes. Switch off one layer at a time. Which does it need?",
      morals: [
        {
          steps: [600, 600],
          fullEdits: [blindfold],
          text: "At 600, Late fails nearly all puzzles without layer 0. It can spare layer 1 or 2.",
        },
      ],
    },
    {
      title: "Give Early what Late sees",
      start: { frame: frameAt(600) },
      control: patches[0],
      needsLayers: true,
      instruction:
        "At step 600, Early fails. Drag its three “Patch” sliders all the way to the left.",
      morals: [
        {
          steps: [600, 600],
          fullEdits: patches,
          text: "With what Late sees, Early passes most puzzles again. Other twins can differ.",
        },
      ],
    },
  ];
}
