"""The page of `ckpt-inspector report`, with JavaScript off."""

import pytest

from ckpt_inspector.cli import main
from tests.support import entry

pytestmark = pytest.mark.browser


def test_the_page_is_styled_for_light_dark_and_print_and_asks_for_nothing(chromium, tmp_path):
    from playwright.sync_api import expect

    file = tmp_path / "page.html"
    assert main(["report", str(entry("mxnet/psp-fixed-size")), "-o", str(file), "--input", "data=1,3,96,96"]) == 1
    with chromium.new_context(java_script_enabled=False, viewport={"width": 400, "height": 800}) as context:
        page, requests = context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        for media, scheme, ink in (
            ("screen", "light", "rgb(31, 35, 40)"),
            ("screen", "dark", "rgb(230, 233, 237)"),
            ("print", "dark", "rgb(31, 35, 40)"),
        ):
            page.emulate_media(media=media, color_scheme=scheme)
            expect(page.locator("h1")).to_have_css("color", ink)
            expect(page.locator("svg .title").first).to_have_css("fill", ink)
        expect(page.locator("svg .failed")).to_have_count(1)
        assert requests == [file.as_uri()]
