"""The two themes, and how a tone looks under any theme."""

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

DARK = Theme(
    "dark",
    primary="#6cb6ff",
    secondary="#56d4dd",
    accent="#d2a8ff",
    warning="#e3b341",
    error="#ff7b72",
    success="#7ee787",
    foreground="#d5dce5",
    background="#12161d",
    surface="#1a202a",
    panel="#232b38",
)
LIGHT = Theme(
    "light",
    primary="#0550ae",
    secondary="#0a6c74",
    accent="#7a3fd1",
    warning="#8a5a00",
    error="#c21f30",
    success="#14702f",
    foreground="#1f2630",
    background="#fcfcfa",
    surface="#f1f2f4",
    panel="#e2e6ec",
    dark=False,
)
NO_COLOUR = "ansi-dark"


class Palette(dict[str, Style]):
    """The style for each combination of tones. Later tones win."""

    def __init__(self, theme: Theme, *, colourless: bool) -> None:
        variables = theme.to_color_system().generate()
        background = Color.parse(variables["background"])
        # The terminal's own colours cannot be mixed.
        mixes = not colourless and background.ansi is None
        self.is_exact = mixes
        """Whether it uses neither the terminal's own colours nor its dimming, which Textual's filters translate."""

        def ink(name: str, bold: bool | None = None) -> Style:
            return Style(color=None if colourless else Color.parse(variables[name]).rich_color, bold=bold)

        def faint(share: float) -> Style:
            mixed = background.blend(Color.parse(variables["foreground"]), share, 1)
            return Style(color=mixed.rich_color) if mixes else Style(dim=True)

        def wash(name: str, share: float, otherwise: Style) -> Style:
            mixed = background.blend(Color.parse(variables[name]), share, 1)
            return Style(bgcolor=mixed.rich_color) if mixes else otherwise

        self._base = ink("foreground") + wash("background", 0, Style())
        self._tones = {
            "plain": Style(),
            "reply": Style(),
            "output": faint(0.82),
            "dim": faint(0.6),
            "frame": faint(0.28),
            "reasoning": faint(0.6) + Style(italic=True),
            "heading": Style(bold=True),
            "emphasis": Style(italic=True),
            "struck": Style(strike=True),
            "prompt": ink("primary", bold=True),
            "key": ink("primary", bold=True),
            "active": ink("primary"),
            "link": ink("primary"),
            "command": ink("secondary"),
            "detour": ink("accent"),
            "ok": ink("success"),
            "added": ink("success"),
            "warning": ink("warning"),
            "error": ink("error"),
            "removed": ink("error"),
            "bar": wash("foreground", 0.09, Style()),
            "hit": wash("warning", 0.4, Style(underline=True)) + ink("foreground", bold=True),
            "cursor": wash("primary", 0.24, Style(reverse=True)),
            "resting": wash("foreground", 0.09, Style(bold=True)),
            "caret": Style(reverse=True),
        }

    def __missing__(self, tones: str) -> Style:
        self[tones] = style = Style.chain(self._base, *(self._tones[tone] for tone in tones.split()))
        return style
