"""An error is explained alike, however its text is dressed."""

import textwrap
import time
from pathlib import Path

import pytest

import ckpt_inspector as ci
from ckpt_inspector.diagnosis.tracebacks import readings

KEYS = ["0.weight", "0.bias", "1.weight", "1.bias"]
MISSING = ", ".join(f'"a_long_name_for_the_backbone.{key}"' for key in KEYS)
UNEXPECTED = ", ".join(f'"{key}"' for key in KEYS)
MESSAGE = (
    f"RuntimeError: Error(s) in loading state_dict for Net:\n\tMissing key(s) in state_dict: {MISSING}. \n"
    f"\tUnexpected key(s) in state_dict: {UNEXPECTED}. "
)
FRAMES = """\
Traceback (most recent call last):
  File "load.py", line 9, in <module>
    model.load_state_dict(weights)
  File "torch/nn/modules/module.py", line 2638, in load_state_dict
    raise RuntimeError('Missing key(s) in state_dict: "%s"' % name)
    ^^^^^^^^^^^^^^^^^^
"""
IPYTHON = """\
\x1b[0;31m---------------------------------------------------------------------------\x1b[0m
RuntimeError                              Traceback (most recent call last)
Cell In[3], line 2
      1 print('Missing key(s) in state_dict: "decoy"')
----> 2 model.load_state_dict(weights)

File ~/torch/nn/modules/module.py:2638, in Module.load_state_dict(self, state_dict)
   2630     note = "CUDA out of memory"
   (...)
-> 2638     raise RuntimeError(

"""
PYTEST = """\
    def test_load():
        '''Missing key(s) in state_dict: "decoy".'''
>       model.load_state_dict(weights)
"""
DURING = "\n\nDuring handling of the above exception, another exception occurred:\n\n"
WHOLE = FRAMES + MESSAGE
FORMS = {
    "whole": WHOLE,
    "indented": textwrap.indent(WHOLE, "    "),
    "of a rank": textwrap.indent(WHOLE, "[rank0]: "),
    "windows": WHOLE.replace("\n", "\r\n"),
    "ipython": IPYTHON + MESSAGE,
    "pytest": PYTEST + textwrap.indent(MESSAGE, "E       ") + "\n\ntest_load.py:3: RuntimeError",
    "wrapped at words": "\n".join(textwrap.fill(line, 80) for line in WHOLE.splitlines()),
    "wrapped by a terminal": "\n".join(
        line[at : at + 80] for line in WHOLE.splitlines() for at in range(0, len(line), 80)
    ),
    "root cause": WHOLE + DURING + FRAMES + "KeyError: 'state_dict'",
    "after a harmless error": FRAMES + "ModuleNotFoundError: No module named 'apex'" + DURING + WHOLE,
    "after a long log": "step 1: loss 0.5\n" * 5000 + WHOLE,
}


@pytest.fixture(scope="module")
def ckpt():
    return ci.load(Path(__file__).with_name("samples") / "m.safetensors")


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_explained_as_the_bare_message_is(ckpt, form):
    bare, dressed = (ckpt.diagnose(error=text)[0] for text in (MESSAGE, FORMS[form]))
    assert bare.explains_error and bare.fixes
    assert (dressed.code, dressed.message, dressed.explains_error) == (bare.code, bare.message, True)


@pytest.mark.parametrize("frames", [FRAMES, IPYTHON])
def test_code_in_the_frames_is_not_taken_for_the_error(frames):
    assert readings(frames + "ZeroDivisionError: division by zero")[0].message == "ZeroDivisionError: division by zero"
    assert ci.explain(frames + "ZeroDivisionError: division by zero")[0].code == "unknown-error"


def test_an_exception_is_explained_by_its_cause():
    error = RuntimeError("The worker failed.")
    error.__cause__ = AttributeError("module 'numpy' has no attribute 'bool'.")
    assert "NumPy has removed" in ci.explain(error)[0].message


def test_an_unknown_error_says_what_the_file_has_of_its_names(ckpt):
    [found] = ckpt.diagnose(error="OddError: cannot tie 1.weight to head.weight in model.py")
    assert (found.code, found.subjects) == ("unknown-error", ("1.weight", "head.weight"))
    assert "1.weight as float32 (2, 4)" in found.message
    assert "no tensor called head.weight" in found.message


@pytest.mark.parametrize("piece", ["x", " ", "\n", "in _load Parameter 'a' ", 'Missing key(s) in state_dict: "a", '])
def test_a_very_long_text_takes_little_time(ckpt, piece):
    start = time.process_time()
    assert ckpt.diagnose(error="Error: " + piece * (500_000 // len(piece)) + "!")
    assert time.process_time() - start < 5
