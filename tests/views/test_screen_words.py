"""Errors on the screen name its controls."""

import pytest

from ckpt_inspector.views.screen_words import for_the_screen


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Choose another name, or pass overwrite=True.", "Choose another name, or tick Overwrite."),
        ("give the shape of data in 'inputs'; None is", "give the shape of data under Input shape; None is"),
        ("are not stored; diagnose() says why.", "are not stored; Findings says why."),
        (
            "runs/verify_with/a.pt: the fix 'no-such' is unknown.",
            "runs/verify_with/a.pt: the fix 'no-such' is unknown.",
        ),
    ],
)
def test_python_is_reworded_and_names_are_not(message, shown):
    assert for_the_screen(message) == shown
