// A puzzle of the playground: two pictures, two captions, and what is true of them.
// A thing is {color, shape, row, column}, and a caption is five words.

class Puzzle {
  /**
   * Picture A has the two `things`. In picture B they exchange what is `swapped`: "color" or
   * "shape". Without `captions`, each picture gets its true caption.
   */
  constructor(data, things, swapped, captions) {
    this.data = data;
    const other = things.map((thing, n) => ({ ...thing, [swapped]: things[1 - n][swapped] }));
    this.scenes = [things, other];
    const distance = (axis) => Math.abs(things[0][axis] - things[1][axis]);
    this.axis = distance("column") >= distance("row") ? "column" : "row";
    this.relation = this.axis === "column" ? "left of" : "above";
    this.captions = captions ?? this.scenes.map((scene) => this.describe(scene));
  }

  /** Returns a scene's true caption. */
  describe(scene) {
    const [first, second] = [...scene].sort((a, b) => a[this.axis] - b[this.axis]);
    return [first.color, first.shape, this.relation, second.color, second.shape];
  }

  /** All that a model gets of the pictures: their pixels, as [picture][cell][pixel]. */
  get pixels() {
    const { sprites, world } = this.data;
    const blank = Object.values(sprites)[0].map(() => 0);
    return this.scenes.map((scene) => {
      const cells = Array(world.grid ** 2).fill(blank);
      for (const { color, shape, row, column } of scene) {
        cells[row * world.grid + column] = sprites[`${color} ${shape}`];
      }
      return cells;
    });
  }

  /** The numbers of the captions' words, as [caption][word]. */
  get tokens() {
    const { colors, shapes, relations } = this.data.world;
    const words = [...colors, ...shapes, ...relations];
    return this.captions.map((caption) => caption.map((word) => words.indexOf(word)));
  }

  /** Whether each caption is true of each picture, as [picture][caption]. */
  get truths() {
    const holds = ([color1, shape1, relation, color2, shape2], first, second) => {
      const axis = relation === "left of" ? "column" : "row";
      const is = (thing, color, shape) => thing.color === color && thing.shape === shape;
      return is(first, color1, shape1) && is(second, color2, shape2) && first[axis] < second[axis];
    };
    return this.scenes.map(([a, b]) =>
      this.captions.map((caption) => holds(caption, a, b) || holds(caption, b, a)),
    );
  }

  /** A sentence on why the puzzle has no right answer, or an empty text if it has one. */
  get flaw() {
    const { truths } = this;
    const names = ["picture A", "picture B"];
    const picturesWhereAllAre = (wanted) =>
      names.filter((_, picture) => truths[picture].every((truth) => truth === wanted));
    const none = picturesWhereAllAre(false).join(" or ");
    const both = picturesWhereAllAre(true).join(" and ");
    if (none) return `No caption is true of ${none}.`;
    if (both) return `Both captions are true of ${both}.`;
    return truths[0][0] === truths[1][0] ? "The same caption is true of both pictures." : "";
  }

  /** A phrase on how the puzzle differs from every training example, or an empty text. */
  get novelty() {
    const [a, b] = this.scenes[0];
    const inFirstHalf = (thing) => thing[this.axis] < this.data.world.grid / 2;
    if (a.color === b.color) return "the objects are alike in color";
    if (a.shape === b.shape) return "the objects are alike in shape";
    if (a.row !== b.row && a.column !== b.column) return "the objects share no row or column";
    if (inFirstHalf(a) === inFirstHalf(b)) return "both objects are in one half";
    // Captions and foils in training only shuffle the words that describe their picture.
    const lacks = (word) => !this.captions.every((caption) => caption.includes(word));
    const missing = this.describe([a, b]).find(lacks);
    return missing ? `a caption lacks “${missing}”` : "";
  }
}
