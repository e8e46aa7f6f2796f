"""The baseline of `app_speed.py`: what one would write with plain Streamlit and plain PyTorch."""

import altair as alt
import numpy as np
import pandas as pd
import streamlit as st


def slider():
    st.title("Slider")
    st.text(f"Result {st.slider('Strength', 0.0, 1.0, 0.0, 0.05)}")


def chart():
    st.title("Chart")
    curve = pd.DataFrame({"step": range(100), "score": np.linspace(0, 1, 100) ** 2})
    st.altair_chart(alt.Chart(curve).mark_line().encode(x="step", y="score"))


@st.cache_resource
def load(seed):
    """Returns a checkpoint as `nn.TransformerDecoder`, and the lab's images and captions."""
    import torch
    from reference import as_plain_model

    from critperiod import Lab

    torch.set_num_threads(1)
    lab = Lab("paper", "late", seed, 600)
    images, words = lab.examples().pixels.reshape(-1, 32, 32, 3), lab.groups.words.repeat(2, 0)
    model = as_plain_model(lab.model).eval().requires_grad_(False)
    return model, torch.tensor(images), torch.tensor(words)


def run(seed, hook, swap_images=False):
    """Scores all puzzles, with a hook on the first layer's cross-attention."""
    model, images, words = load(seed)
    if swap_images:
        images = images.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
    with model.decoder.layers[0].multihead_attn.register_forward_hook(hook):
        return model(images, words).view(-1, 2, 2)


@st.cache_resource
def source(seed):
    outputs = []
    run(seed, lambda module, inputs, output: outputs.append(output[0]), swap_images=True)
    return outputs[0]


def patch():
    st.title("Patch")
    seed, strength = int(st.query_params["seed"]), st.slider("Strength", 0.0, 1.0, 0.0, 0.05)
    partner = source(seed) if strength else None

    def hook(module, inputs, output):
        return (output[0].lerp(partner, strength), None) if strength else output

    scores = run(seed, hook)
    st.text(f"Result {strength}: {(scores[:, 0, 0] - scores[:, 0, 1]).mean():.2f}")


pages = [st.Page(page, title=page.__name__.title()) for page in (slider, chart, patch)]
st.navigation(pages, position="top").run()
