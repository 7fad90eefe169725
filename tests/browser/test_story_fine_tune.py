"""A Transformers fine-tune is mended, and its adapter merged, by clicking."""

import json
import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.browser.stories import SAMPLES, click, export

pytestmark = pytest.mark.browser


def test_mend_a_fine_tune(notebook):
    from playwright.sync_api import expect

    source = shutil.copytree(SAMPLES / "fine-tune", notebook.folder / "fine-tune")
    out = notebook.inspect()
    out.get_by_role("option", name="fine-tune/").click()
    expect(out.locator(".ckpt-headline summary")).to_contain_text("fine-tune LlamaForCausalLM")
    strip = out.locator(".ckpt-strip")
    for label in ("✗ Transformers 4", "✗ Transformers 5"):
        expect(out.get_by_role("button", name=label)).to_be_visible()
    for fault in ("_orig_mod.", "vocab_size"):
        expect(strip).to_contain_text(fault)
        strip.locator(".ckpt-offer").get_by_role("button").click()
    expect(strip).to_contain_text("Fixed")
    expect(out.get_by_role("button", name="✓ Transformers 5")).to_be_visible()

    out.get_by_role("tab", name="Files").click()
    expect(out.locator(".ckpt-companions pre")).to_contain_text('"vocab_size": 34')
    click(strip, "Export…")
    export(out)
    fixed = notebook.folder / "fine-tune-fixed"
    assert (fixed / "tokenizer.json").read_bytes() == (source / "tokenizer.json").read_bytes()
    assert json.loads((fixed / "config.json").read_text())["vocab_size"] == 34
    assert ci.load(fixed).tensors["lm_head.weight"].shape == (34, 16)


def test_check_an_adapter_against_its_base_and_merge_it(notebook):
    from playwright.sync_api import expect

    adapter = ci.load(shutil.copytree(SAMPLES / "fine-tune-lora", notebook.folder / "lora"))
    base = ci.load(SAMPLES / "fine-tune").apply("strip-wrapper").apply("match-config")
    base.export(notebook.folder / "base")
    out = notebook.inspect("lora")
    out.get_by_role("tab", name="Findings").click()
    click(out, "Browse…")
    out.get_by_role("option", name="base/").click()
    expect(out.locator(".ckpt-findings")).to_contain_text("It was compared with base.")
    expect(out.locator(".ckpt-finding.ckpt-error")).to_have_count(0)

    click(out, "Open…")
    out.get_by_role("option", name="base/").click()
    expect(out.locator(".ckpt-headline summary > b")).to_have_text("base")
    out.get_by_role("tab", name="Fixes").click()
    out.get_by_role("option", name=base.remedies["merge-adapter"].title).click()
    form = out.locator(".ckpt-form")
    click(form, "Browse…")
    form.get_by_role("option", name="lora/").click()
    expect(form.get_by_role("textbox")).to_have_value("lora")
    click(form, "Apply")
    expect(form).to_contain_text("Changed")
    out.get_by_role("tab", name="Export").click()
    export(out)

    layer = "model.layers.3.self_attn.v_proj"
    a, b = (adapter.array(f"base_model.model.{layer}.lora_{factor}.weight") for factor in "AB")
    merged = ci.load(notebook.folder / "base-fixed").array(f"{layer}.weight")
    np.testing.assert_allclose(merged - base.array(f"{layer}.weight"), 2 * b @ a, atol=1e-6)
