import re
import sys
from html import unescape

import pytest

from screenshots.make import VIEWS, fixed_scene, path_of, picture

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the pictures show Linux's paths"),
]


@pytest.fixture
def scene():
    with fixed_scene() as root:
        yield root


def words_in(svg):
    return [unescape(text) for text in re.findall(r"<tspan[^>]*>([^<]*)", svg)]


@pytest.mark.parametrize("name", VIEWS)
async def test_the_screenshot_is_what_the_explorer_shows(scene, name):
    """If the change is meant: python -m screenshots.make"""
    shown, saved = await picture(scene, name), path_of(name).read_text(encoding="utf-8")
    assert words_in(shown) == words_in(saved)
    is_drawn_alike = shown == saved
    assert is_drawn_alike, "the words are the same, but not their places or colours"
