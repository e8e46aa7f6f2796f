"""The backbone: a transformer in which a caption reads an image. A task makes scores of that.

Start at `Transformer.forward`. It is a pre-norm decoder, whose layers each add three terms to the
residual stream x:

    x = x + SelfAttention(LayerNorm(x))
    x = x + CrossAttention(LayerNorm(x), image)
    x = x + MLP(LayerNorm(x))

With causal attention (CATT), a cross-sample branch runs beside the ordinary, in-sample one. It
takes its queries from the in-sample branch, which never reads it, and attends to learned
dictionaries. An encoder has both branches too, and each branch of the words reads its own branch
of the image. With two-way attention, the image reads the words before each cross-attention.

Axes: R runs, B images, C captions per image, T words, K filled cells, H heads, d head width,
D width. The residual stream is (R, D, T·C·B): with the images last, every step runs along
contiguous memory.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from critperiod.model.dictionaries import word_entries
from critperiod.model.image import CELLS, ImageTokens, embed_image, encode_image
from critperiod.model.reading import Reading
from critperiod.model.sites import PassContext, Patch, ResumePoint, Trace
from critperiod.model.two_way import read_words
from critperiod.model.weights import Weights
from critperiod.spec.model import Branch, ModelSpec, Part, Site, block_name
from critperiod.spec.vocabulary import CAPTION_LENGTH


class Inputs(NamedTuple):
    """Images without their blank cells, and the captions of each."""

    pixels: Tensor  # (R, B, K, 192), 0 to 255
    cells: Tensor  # (R, B, K)
    words: Tensor  # (R, B, C, T)


class Transformer:
    """The backbone of a stack of runs. `weights` is a matrix with a row for each run."""

    def __init__(self, spec: ModelSpec, weights: Tensor) -> None:
        self.spec, self.weights = spec, Weights(spec, weights)

    def forward(
        self,
        inputs: Inputs,
        patches: Sequence[Patch] = (),
        trace: Trace | None = None,
        resume: Mapping[Site, ResumePoint] | None = None,
    ) -> Tensor:
        """Returns each word's state once it has read its caption and image, as (R, D, T, C, B).

        `patches` replace activations on the way, and `trace` records them. `resume` holds one
        layer's resume points from a pass on the same inputs, and skips all that comes before them.
        """
        context = PassContext(inputs.words.shape[:0:-1], patches, trace)
        residuals: dict[Branch, Tensor]
        if resume:
            residuals = {site.branch: self._resume(site, resume[site], context) for site in resume}
            first_layer = min(resume).layer + 1
        else:
            residuals = {"in-sample": self.embed_words(inputs.words)}
            first_layer = 0
        images = encode_image(
            self.spec, self.weights, self.embed_image(inputs.pixels, inputs.cells)
        )

        for layer in range(first_layer, self.spec.layers):
            residuals = {
                branch: self.block(Site(layer, branch), residuals, images, context)
                for branch in self.spec.branches
            }
        return self.final_norm(list(residuals.values())).unflatten(2, context.shape)

    def block(
        self,
        site: Site,
        residuals: Mapping[Branch, Tensor],
        images: dict[Branch, ImageTokens],
        context: PassContext,
    ) -> Tensor:
        """Runs one layer in one branch. A model without CATT has only the in-sample branch.

        With two-way attention it also moves on that branch's entry of `images`.
        """
        x = residuals["in-sample"]
        x = x + self.self_attention(site, x, residuals, context)
        if self.spec.two_way:
            images[site.branch] = self.reverse_attention(site, x, images[site.branch], context)
        x = x + self.cross_attention(site, x, images[site.branch], context)
        x = x + self.mlp(site, x, context)
        return context.edit_residual(site, x)

    def self_attention(
        self, site: Site, x: Tensor, residuals: Mapping[Branch, Tensor], context: PassContext
    ) -> Tensor:
        """Returns what each word takes from the words of its caption.

        The cross-sample branch reads the word dictionary in the first layer, and after that its
        own residual stream.
        """
        reads_dictionary = site == Site(0, "cross-sample")
        source: Tensor | None
        if reads_dictionary:
            source = word_entries(self.spec, self.weights)
        else:
            source = residuals[site.branch] if site.branch == "cross-sample" else None
        name, causal = f"{block_name(self.spec, *site)}.self", self.spec.task.reads_own_words
        values, pattern = self.weights.self_attention(
            name, x, CAPTION_LENGTH, source, reads_dictionary, causal
        )
        if context.trace and "self" in context.trace.watch:
            context.trace.self_attention[site] = pattern.flatten(3).unflatten(3, context.shape)
        return self._output(site, "self", values, context)

    def reverse_attention(
        self, site: Site, x: Tensor, image: ImageTokens, context: PassContext
    ) -> ImageTokens:
        """Returns the image's tokens once they have read the words."""
        name, causal = f"{block_name(self.spec, *site)}.reverse", self.spec.task.reads_own_words
        return read_words(self.weights, name, image, x, context.shape[2], causal)

    def cross_attention(
        self, site: Site, x: Tensor, image: ImageTokens, context: PassContext
    ) -> Tensor:
        """Returns what each word takes from the image. This is the image's only way to a score."""
        name = f"{block_name(self.spec, *site)}.cross"
        queries = self.weights.queries(name, self.weights.layer_norm(f"{name}.norm", x))
        queries = queries.unflatten(3, (-1, image.copies or context.shape[2]))  # (R, H, d, T·C, B)
        memory = self.weights.keys_and_values(name, image.tokens)
        values, pattern = image.attend(queries, memory)
        values = values.reshape(x.shape)  # (R, D, T·C·B)
        if context.trace:
            by_cell = image.by_cell(pattern).flatten(3)
            context.trace.attention[site] = by_cell.unflatten(3, context.shape)
            context.trace.resume_points[site] = ResumePoint(
                x.unflatten(2, context.shape), values.unflatten(2, context.shape)
            )
        if context.needs_cells(site):
            attention = image.by_cell(pattern).unflatten(3, context.shape[:2])
            by_cell = image._replace(tokens=memory.values.flatten(1, 2)).every_cell()
            return context.edit_cells(site, self._reading(f"{name}.out", attention, by_cell))
        return self._output(site, "cross", values, context)

    def mlp(self, site: Site, x: Tensor, context: PassContext) -> Tensor:
        hidden = self.weights.mlp_hidden(block_name(self.spec, *site), x)
        return self._output(site, "mlp", hidden, context)

    def final_norm(self, branches: Sequence[Tensor]) -> Tensor:
        """Turns the last residual stream into what the task reads. CATT first merges its two."""
        x = branches[0]
        if self.spec.catt:
            x = self.weights.linear("readout.merge", torch.cat(list(branches), 1))
        return self.weights.layer_norm("readout.norm", x)

    def embed_words(self, words: Tensor) -> Tensor:
        """Returns each word's embedding plus that of its position, as (R, D, T·C·B)."""
        table = self.weights.named["embedding.word"]
        positions = self.weights.named["embedding.position"]
        one_hot = self.weights.one_hot(words.permute(0, 3, 2, 1).flatten(1), table.shape[1])
        by_position = (table.mT @ one_hot).unflatten(2, (CAPTION_LENGTH, -1))  # (R, D, T, C·B)
        return (by_position + positions.mT.unsqueeze(3)).flatten(2)

    def embed_image(self, pixels: Tensor, cells: Tensor) -> ImageTokens:
        """Returns the image's tokens as they are before any encoder."""
        return embed_image(self.weights, pixels, cells)

    def _resume(self, site: Site, point: ResumePoint, context: PassContext) -> Tensor:
        """Runs the rest of `block`, from a recorded point within its cross-attention."""
        x = point.residual.flatten(2)
        x = x + self._output(site, "cross", point.head_values.flatten(2), context)
        x = x + self.mlp(site, x, context)
        return context.edit_residual(site, x)

    def _output(self, site: Site, part: Part, inner: Tensor, context: PassContext) -> Tensor:
        """Applies a part's last linear map, head by head only if it is patched or watched."""
        name = f"{block_name(self.spec, *site)}.{part}.{'down' if part == 'mlp' else 'out'}"
        if not context.touches(site, part):
            return self.weights.linear(name, inner)
        heads, bias_share = self._map_by_head(name, inner, self.spec.heads_of(part))
        return context.edit_heads(site, part, heads.add_(bias_share))

    def _map_by_head(self, name: str, inner: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Maps each head's part of (R, D, N) to (R, H, D, N), and gives its share of the bias."""
        by_head = self.weights.named[f"{name}.weight"].unflatten(2, (count, -1)).transpose(1, 2)
        heads = by_head @ inner.unflatten(1, (count, -1))
        return heads, self.weights.named[f"{name}.bias"].unsqueeze(1) / count

    def _reading(self, name: str, attention: Tensor, values: Tensor) -> Reading:
        """Describes one run's attention (1, H, 16, T, C, B) to its values (1, D, 16·B).

        The values go through the output map `name`, since a donor has another. Its bias becomes a
        first entry, which every word reads in full.
        """
        mapped, bias_share = self._map_by_head(name, values, self.spec.heads)
        by_cell = mapped[0].unflatten(2, (CELLS, -1)).permute(3, 0, 2, 1)  # (B, H, 16, D)
        bias = bias_share.flatten().expand_as(by_cell[:, :, :1])
        weights = functional.pad(attention[0].permute(4, 3, 2, 0, 1), (1, 0), value=1)
        return Reading(weights, torch.cat([bias, by_cell], 2))
