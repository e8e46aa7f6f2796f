// Shows the sheet of a file that holds all its data. Marks stay in the browser until they are saved.

const data = JSON.parse(document.getElementById("data").textContent);
const STORAGE_KEY = `critperiod-sheet-${data.identity}`;
const earlier = []; // the rejected pairs before each change, for Undo

/** Returns the marks that this browser has stored, which another tab may have changed. */
function storedMarks(otherwise) {
  try {
    return new Set(JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? otherwise);
  } catch {
    return new Set(otherwise);
  }
}

function store(rejected) {
  sheet.showMarks(rejected, earlier.length > 0);
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...rejected]));
  } catch {
    sheet.showStatus("This browser cannot store marks. Press Save marks before you leave.", true);
  }
  marks = rejected;
}

function saveMarks() {
  const records = [...marks].sort((one, other) => one - other).map((index) => data.records[index]);
  const file = new Blob([JSON.stringify(records, null, 1)], { type: "application/json" });
  createElement("a", { href: URL.createObjectURL(file), download: "marks.json" }).click();
}

let marks = storedMarks(data.rejected);
const sheet = new ContactSheet(data.listing, {
  fetchCards: async (indices) =>
    indices.map((index) => {
      const { pictures, ...texts } = data.cards[index];
      return { ...texts, pictures: pictures.map((number) => data.pictures[number]) };
    }),
  mark(indices, isRejected) {
    earlier.push(marks);
    const rejected = new Set(marks);
    for (const index of indices) rejected[isRejected ? "add" : "delete"](index);
    store(rejected);
  },
  async undo() {
    const [now, before] = [marks, earlier.pop() ?? marks];
    store(before);
    return [...now, ...before].filter((index) => now.has(index) !== before.has(index));
  },
});
sheet.showMarks(marks, false);
sheet.showFindings(data.findings);
document.querySelector("main").append(sheet.element);
document.getElementById("save").onclick = saveMarks;
addEventListener("storage", ({ key }) => {
  if (key !== STORAGE_KEY) return;
  earlier.length = 0;
  sheet.showMarks((marks = storedMarks(marks)), false);
});
addEventListener("keydown", ({ key, target }) => {
  if (target === document.body && key.startsWith("Arrow")) sheet.moveTo(sheet.grid.place);
});
