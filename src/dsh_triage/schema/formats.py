"""The format versions, in the DSH release that the rules follow, and what tells them apart."""

from typing import NamedTuple

DSH_RELEASE = "0.2.1-rc.2"
"""The release whose reader our rules copy. They also accept what later ones are known to have added."""
CURRENT_VERSION = 4
ORIGINS = frozenset({"subagent", "side"})
"""Of a session that the sidebar does not list. From V4 on, `side` is the hidden fork of `/side`."""


class Format(NamedTuple):
    """The defaults are those of the current format."""

    version: int = CURRENT_VERSION
    first_release: str = "0.1.6-alpha.1"
    """No earlier release of DSH reads it."""
    is_known: bool = True
    """False for one that is newer than our rules, which do not judge it."""
    is_converted: bool = False
    """DSH converts it on reading, which checks streams and sub-call content, and may close a restarted turn."""
    has_tool_role: bool = True
    """A result is a message of the role `tool`, and not a `tool-result` block in a user's message."""
    has_plugin_source: bool = False
    """A plugin's message has the source kind `plugin`, and not a kind of its own."""
    has_system_message: bool = True
    """The system prompt is a message, and not a part of the request header."""
    is_closed: bool = False
    """It holds no event type, block type or payload key but those that DSH knows."""
    span_keys: tuple[str, str] = ("startSeq", "endSeq")
    """The keys of the two ends in a replacing `surfaceOp`."""
    dispatch_type: str = "tool/ptc-dispatch"
    """The type of a sub-call's result. That of its start ends in `-start`."""
    code_preset: str = "ptc"
    """The name of the preset in which the model calls tools from code."""
    has_chunks: bool = False
    """A reply's stream is rows of its own, which the reply cites, and not its `data.stream`."""
    has_seed_marker: bool = True
    """A `session/end-seed` ends the inherited part, and not the header's `seedLength`."""
    has_early_forms: bool = False
    """Messages and ids may be in forms that DSH completes itself."""

    @property
    def is_native(self) -> bool:
        """Whether it is the format that DSH writes."""
        return self.is_known and not self.is_converted


V4 = Format()
V3 = V4._replace(
    version=3, first_release="0.1.3-alpha.1", is_converted=True, has_tool_role=False, has_plugin_source=True
)
V2 = V3._replace(
    version=2,
    has_system_message=False,
    is_closed=True,
    span_keys=("start", "end"),
    dispatch_type="tool/code-dispatch",
    code_preset="code",
)
V1 = V2._replace(version=1, has_chunks=True, has_seed_marker=False)
V0 = V1._replace(version=0, first_release="0.1.0-alpha.1", has_early_forms=True)
FORMATS = (V0, V1, V2, V3, V4)
_NEWER = V4._replace(is_known=False)


def format_of(version: int) -> Format:
    """A newer format is taken to be like the current one."""
    return FORMATS[version] if version < len(FORMATS) else _NEWER
