// The plain matcher's forward pass: critperiod/model/transformer.py, for one picture at a time.
// A token is an array of numbers. A caption has a token for each word, a picture for each cell.

class Matcher {
  /** Reads the weights that `_pack` in __init__.py wrote. Returns {twin: [Matchers, by step]}. */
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
    const models = {};
    let at = 0;
    for (const twin in data.twins) {
      const weights = new Float32Array(count);
      models[twin] = data.steps.map(() => {
        for (let i = 0; i < count; i++, at++) {
          const folded = bytes[at] | (bytes[at + bytes.length / 2] << 8);
          const change = (folded >> 1) ^ -(folded & 1); // the lowest bit is the sign
          weights[i] += change * data.unit;
        }
        return new Matcher(data, weights.slice());
      });
    }
    return models;
  }

  /** Splits one flat array, so that the weight "layer0.mlp.up.bias" becomes `this.layer0.mlp.up.bias`. */
  constructor({ model, sizes, world }, weights) {
    let at = 0;
    for (const [name, size] of sizes) {
      const path = name.split(".");
      const parent = path.slice(0, -1).reduce((node, part) => (node[part] ??= {}), this);
      parent[path.at(-1)] = weights.subarray(at, at + size);
      at += size;
    }
    this.layers = Array.from({ length: model.layers }, (_, n) => this[`layer${n}`]);
    this.width = model.width;
    this.heads = model.heads;
    this.grid = world.grid;
    this.blankCells = []; // a blank cell's encoding depends only on its place, so it is kept
  }

  /** Returns the key and value that each layer attends to in each cell, as [layer][cell]. */
  encodePicture(cells) {
    const encoded = cells.map((pixels, cell) => {
      if (pixels.some(Boolean)) return this.encodeCell(pixels, cell);
      return (this.blankCells[cell] ??= this.encodeCell(pixels, cell));
    });
    return this.layers.map((_, layer) => encoded.map((byLayer) => byLayer[layer]));
  }

  encodeCell(pixels, cell) {
    const { patch, row, column } = this.embedding;
    const token = this.linear(patch, pixels.map((value) => value / 255));
    this.add(token, this.lookUp(row, Math.floor(cell / this.grid)));
    this.add(token, this.lookUp(column, cell % this.grid));
    return this.layers.map(({ cross }) => this.keyAndValue(cross, this.standardize(token)));
  }

  /**
   * Returns the `score` of a caption, which is given as the numbers of its words, and the unedited
   * `crossOutputs` of the cross-attentions, as [layer][word]. `picture` is from `encodePicture`.
   * `edit(layer, word, output)` may give a cross-attention another output.
   */
  forward(picture, words, edit = (layer, word, output) => output) {
    const { embedding, readout } = this;
    const text = words.map((word, place) =>
      this.add(this.lookUp(embedding.word, word), this.lookUp(embedding.position, place)),
    );
    const crossOutputs = this.layers.map(({ self, cross, mlp }, layer) => {
      const normed = text.map((token) => this.norm(self, token));
      const caption = normed.map((token) => this.keyAndValue(self, token));
      return text.map((token, word) => {
        this.add(token, this.attend(self, normed[word], caption));
        const crossOutput = this.attend(cross, this.norm(cross, token), picture[layer]);
        this.add(token, edit(layer, word, crossOutput));
        const hidden = this.linear(mlp.up, this.norm(mlp, token)).map(this.gelu);
        this.add(token, this.linear(mlp.down, hidden));
        return crossOutput;
      });
    });
    const { weight, bias } = readout.score;
    const wordScore = (token) =>
      this.norm(readout, token).reduce((sum, value, i) => sum + value * weight[i], bias[0]);
    const score = text.reduce((sum, token) => sum + wordScore(token), 0) / words.length;
    return { score, crossOutputs };
  }

  keyAndValue(attention, token) {
    return { key: this.linear(attention.key, token), value: this.linear(attention.value, token) };
  }

  /** Returns the output of multi-head attention for one token. */
  attend(attention, token, keysAndValues) {
    const query = this.linear(attention.query, token);
    const size = this.width / this.heads;
    const mixed = Array(this.width).fill(0);
    for (let start = 0; start < this.width; start += size) {
      const end = start + size; // one head has the numbers from start to end
      let total = 0;
      for (const { key, value } of keysAndValues) {
        let product = 0;
        for (let i = start; i < end; i++) product += query[i] * key[i];
        const share = Math.exp(product / Math.sqrt(size)); // far from overflow in 64 bits
        for (let i = start; i < end; i++) mixed[i] += share * value[i];
        total += share;
      }
      for (let i = start; i < end; i++) mixed[i] /= total;
    }
    return this.linear(attention.out, mixed);
  }

  /**
   * Returns weight × input + bias. Most of the time is spent here, and computing four rows side by
   * side takes half as long.
   */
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

  /** Returns the token after layer normalization. */
  norm({ norm: { gain, shift } }, token) {
    return this.standardize(token).map((value, i) => value * gain[i] + shift[i]);
  }

  standardize(token) {
    let sum = 0;
    let squares = 0;
    for (let i = 0; i < token.length; i++) {
      sum += token[i];
      squares += token[i] * token[i];
    }
    const mean = sum / token.length;
    const scale = 1 / Math.sqrt(squares / token.length - mean * mean + 1e-5);
    return token.map((value) => (value - mean) * scale);
  }

  /** Returns x times the normal CDF at x. JavaScript has no erf, so this sums its series. */
  gelu(x) {
    if (Math.abs(x) > 6) return Math.max(x, 0);
    let sum = 0;
    for (let term = x, n = 3; Math.abs(term) > 1e-10; term *= (x * x) / n, n += 2) sum += term;
    return x * (0.5 + (sum * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI));
  }

  /** Returns a copy of one row of an embedding table. */
  lookUp(table, row) {
    return [...table.subarray(row * this.width, (row + 1) * this.width)];
  }

  /** Adds `other` to `token` in place, and returns it. */
  add(token, other) {
    for (let i = 0; i < token.length; i++) token[i] += other[i];
    return token;
  }

  /**
   * Returns both twins' scores for every picture and caption, as [twin][picture][caption].
   * `edits[twin][layer]` has two strengths. As in the app, `zero` applies first, and `donor` then
   * mixes in what the other twin saw in its unedited pass on the same input.
   */
  static scoreTwins(models, pictures, captions, edits) {
    const encoded = models.map((model) => pictures.map((cells) => model.encodePicture(cells)));
    const runAll = (twin, makeEdit) =>
      encoded[twin].map((picture, p) =>
        captions.map((words, c) => models[twin].forward(picture, words, makeEdit?.(p, c))),
      );
    const unedited = models.map((_, twin) => runAll(twin));
    return edits.map((layers, twin) => {
      const makeEdit = (picture, caption) => (layer, word, original) => {
        const { zero, donor } = layers[layer];
        const donated = unedited[1 - twin][picture][caption].crossOutputs[layer][word];
        return original.map((value, i) => (1 - donor) * (1 - zero) * value + donor * donated[i]);
      };
      const isEdited = layers.some(({ zero, donor }) => zero > 0 || donor > 0);
      const passes = isEdited ? runAll(twin, makeEdit) : unedited[twin];
      return passes.map((row) => row.map(({ score }) => score));
    });
  }
}
