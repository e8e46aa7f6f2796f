// The plain matcher's forward pass: critperiod/model/transformer.py, for one picture at a time.
// A token is an array of numbers. A caption has a token for each word, a picture for each cell.

class Matcher {
  /** Gives {twin: [a Matcher for each step]}. */
  static async unpack(data) {
    if (typeof DecompressionStream === "undefined") {
      throw new Error(
        "This browser is too old to unpack the models. Open the lesson in a newer one. The other " +
          "parts work here.",
      );
    }
    const text = atob(data.weights);
    const deflated = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
    const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    const count = data.sizes.reduce((sum, [, size]) => sum + size, 0);
    const films = {};
    let at = 0;
    for (const twin in data.twins) {
      const weights = new Float32Array(count);
      films[twin] = data.steps.map(() => {
        for (let i = 0; i < count; i++, at++) {
          const folded = bytes[at] | (bytes[at + bytes.length / 2] << 8);
          weights[i] += ((folded >> 1) ^ -(folded & 1)) * data.unit;
        }
        return new Matcher(data, weights.slice());
      });
    }
    return films;
  }

  /** The weight "layer0.mlp.up.bias" becomes `this.layer0.mlp.up.bias`. */
  constructor({ model, sizes, world }, weights) {
    let at = 0;
    for (const [name, size] of sizes) {
      const path = name.split(".");
      const owner = path.slice(0, -1).reduce((node, part) => (node[part] ??= {}), this);
      owner[path.at(-1)] = weights.subarray(at, (at += size));
    }
    this.layers = Array.from({ length: model.layers }, (_, n) => this[`layer${n}`]);
    Object.assign(this, { width: model.width, heads: model.heads, grid: world.grid, blanks: [] });
  }

  /** Each cell's key and value, as [layer][cell]. A blank cell's depend only on its place. */
  see(cells) {
    const found = cells.map((pixels, n) =>
      pixels.some(Boolean) ? this.cell(pixels, n) : (this.blanks[n] ??= this.cell(pixels, n)),
    );
    return this.layers.map((_, layer) => found.map((byLayer) => byLayer[layer]));
  }

  cell(pixels, cell) {
    const { patch, row, column } = this.embedding;
    const token = this.linear(patch, pixels.map((value) => value / 255));
    this.add(token, this.lookUp(row, Math.floor(cell / this.grid)));
    this.add(token, this.lookUp(column, cell % this.grid));
    return this.layers.map(({ cross }) => this.memory(cross, this.standardize(token)));
  }

  /**
   * The score of a caption, given as the numbers of its words, and what each layer saw.
   * `edit(layer, word, output)` may give a cross-attention another output.
   */
  read(picture, words, edit = (layer, word, output) => output) {
    const { embedding, readout } = this;
    const text = words.map((word, place) =>
      this.add(this.lookUp(embedding.word, word), this.lookUp(embedding.position, place)),
    );
    const seen = this.layers.map(({ self, cross, mlp }, layer) => {
      const normed = text.map((token) => this.norm(self, token));
      const caption = normed.map((token) => this.memory(self, token));
      return text.map((token, word) => {
        this.add(token, this.attend(self, normed[word], caption));
        const sight = this.attend(cross, this.norm(cross, token), picture[layer]);
        this.add(token, edit(layer, word, sight));
        const hidden = this.linear(mlp.up, this.norm(mlp, token)).map(this.gelu);
        this.add(token, this.linear(mlp.down, hidden));
        return sight;
      });
    });
    const { weight, bias } = readout.score;
    const vote = (token) =>
      this.norm(readout, token).reduce((sum, value, i) => sum + value * weight[i], bias[0]);
    return { score: text.reduce((sum, token) => sum + vote(token), 0) / words.length, seen };
  }

  memory(attention, token) {
    return { key: this.linear(attention.key, token), value: this.linear(attention.value, token) };
  }

  attend(attention, token, memories) {
    const query = this.linear(attention.query, token);
    const size = this.width / this.heads;
    const mixed = Array(this.width).fill(0);
    for (let head = 0; head < this.width; head += size) {
      let total = 0;
      for (const { key, value } of memories) {
        let product = 0;
        for (let i = head; i < head + size; i++) product += query[i] * key[i];
        const share = Math.exp(product / Math.sqrt(size)); // far from overflow in 64 bits
        for (let i = head; i < head + size; i++) mixed[i] += share * value[i];
        total += share;
      }
      for (let i = head; i < head + size; i++) mixed[i] /= total;
    }
    return this.linear(attention.out, mixed);
  }

  /** Most of the time is spent here, and four rows side by side take half as long. */
  linear({ weight, bias }, input) {
    const size = input.length;
    const output = [];
    for (let start = 0; start < weight.length; start += 4 * size) {
      let a = 0, b = 0, c = 0, d = 0;
      for (let i = 0, at = start; i < size; i++, at++) {
        const value = input[i];
        a += weight[at] * value;
        b += weight[at + size] * value;
        c += weight[at + 2 * size] * value;
        d += weight[at + 3 * size] * value;
      }
      output.push(a, b, c, d);
    }
    output.length = weight.length / size; // the last four may reach past the last row
    return bias ? this.add(output, bias) : output;
  }

  norm({ norm: { gain, shift } }, token) {
    return this.standardize(token).map((value, i) => value * gain[i] + shift[i]);
  }

  standardize(token) {
    let [sum, squares] = [0, 0];
    for (let i = 0; i < token.length; i++) {
      sum += token[i];
      squares += token[i] * token[i];
    }
    const mean = sum / token.length;
    const scale = 1 / Math.sqrt(squares / token.length - mean * mean + 1e-5);
    return token.map((value) => (value - mean) * scale);
  }

  /** x times the normal distribution at x. JavaScript has no erf, so this sums its series. */
  gelu(x) {
    if (Math.abs(x) > 6) return Math.max(x, 0);
    let sum = 0;
    for (let term = x, n = 3; Math.abs(term) > 1e-10; term *= (x * x) / n, n += 2) sum += term;
    return x * (0.5 + (sum * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI));
  }

  lookUp(table, row) {
    return [...table.subarray(row * this.width, (row + 1) * this.width)];
  }

  add(token, other) {
    for (let i = 0; i < token.length; i++) token[i] += other[i];
    return token;
  }

  /**
   * Both twins on every picture and caption, as [twin][picture][caption].
   * `edits[twin][layer]` has two strengths. As in the app, `zero` applies first, and `donor` then
   * mixes in what the other twin saw in its unedited pass on the same input.
   */
  static compare(twins, pictures, captions, edits) {
    const views = twins.map((twin) => pictures.map((cells) => twin.see(cells)));
    const readAll = (t, editOf) =>
      views[t].map((view, p) =>
        captions.map((words, c) => twins[t].read(view, words, editOf?.(p, c))),
      );
    const plain = twins.map((_, t) => readAll(t));
    return edits.map((layers, t) => {
      const editOf = (p, c) => (layer, word, own) => {
        const { zero, donor } = layers[layer];
        const given = plain[1 - t][p][c].seen[layer][word];
        return own.map((value, i) => (1 - donor) * (1 - zero) * value + donor * given[i]);
      };
      const isEdited = layers.some(({ zero, donor }) => zero || donor);
      return (isEdited ? readAll(t, editOf) : plain[t]).map((row) => row.map(({ score }) => score));
    });
  }
}
