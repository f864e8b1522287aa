"""What takes the place of content. Equal values get equal stand-ins, and different values different ones."""

import math
import re
import secrets
from hashlib import blake2b

from dsh_triage.log.old.feature_payloads import WHITESPACE
from dsh_triage.schema.values import LONE_SURROGATE, MAX_SAFE

_REPAIR_ID = re.compile(r"((?:interrupted|forked)-tool-result-)(.*?)(-\d{1,16})?", re.DOTALL)
_LEGACY_ID = re.compile(r"(legacy-(?:message|retry|compaction):)(.*)(:[0-9]{1,9})", re.DOTALL)
_MADE_UP_CALL_ID = re.compile("call-[0-9]{1,3}")
_DRIVE = re.compile(r"[A-Za-z]:(?=[\\/])")
_PATH_PART = re.compile(r"[^/\\]+")
_PATH_CHARACTERS = 1024


class StandIns:
    """They come from a hash with a random key that is never written down, so a guess cannot be checked against one."""

    def __init__(self, key: bytes | None = None, log_time: int | None = None) -> None:
        self._key = key or secrets.token_bytes(32)
        self._keyed = blake2b(key=self._key, digest_size=8)
        self.log_time = log_time
        """When the log in hand began. A number near it in a tool's output is a clock reading."""

    def __reduce__(self) -> tuple[type["StandIns"], tuple[bytes, int | None]]:
        """For a worker process."""
        return StandIns, (self._key, self.log_time)

    def _digest(self, text: str) -> bytes:
        digest = self._keyed.copy()
        # To JavaScript, two halves that meet are the whole character.
        digest.update(text.encode("utf-16-le", "surrogatepass"))
        return digest.digest()

    def spaces(self, text: str) -> str:
        """A stand-in that is JSON whitespace."""
        return "".join(" \t\n\r"[byte >> shift & 3] for byte in self._digest(text)[:4] for shift in (0, 2, 4, 6))

    def text(self, text: str) -> str:
        """An empty string, blankness and a lone surrogate stay, since each can be the fault."""
        if not text.strip(WHITESPACE):
            return text and self.spaces(text)
        stand_in = "x" + self._digest(text).hex()
        if not text.isascii() and LONE_SURROGATE.search(text):
            rejoined = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
            return stand_in + "".join(LONE_SURROGATE.findall(rejoined)[:1])
        return stand_in

    def number(self, number: float) -> float:
        """It keeps the sign, and whether the number is zero, whole and safe."""
        if number == 0 or math.isinf(number):
            return number
        magnitude: float = int.from_bytes(self._digest(repr(float(number)))[:5]) + 1
        if abs(number) > MAX_SAFE:
            magnitude *= 1e20
        elif number != int(number):
            magnitude += 0.5
        return magnitude if number > 0 else -magnitude

    def digits(self, text: str) -> int:
        return int.from_bytes(self._digest(text)[:4])

    def path(self, path: str) -> str:
        """Name by name, so that a relative path and an absolute one still lead to the same file."""
        drive = _DRIVE.match(path)
        rest = path[2:] if drive else path
        if len(path) > _PATH_CHARACTERS:
            rest = (rest[0] if rest[0] in "/\\" else "") + rest[1:].replace("/", "|").replace("\\", "|")
        hidden = _PATH_PART.sub(lambda it: it[0] if it[0] in (".", "..") else self.text(it[0]), rest)
        return f"C:{hidden}" if drive else hidden

    def call_id(self, name: str) -> str:
        """DSH makes up `call-<index>` for a streamed call that has no id."""
        return name if _MADE_UP_CALL_ID.fullmatch(name) else self.text(name)

    def legacy_id(self, name: str) -> str:
        """Where an early event has no id, DSH makes one from the session's id, and later events may cite it."""
        made_up = _LEGACY_ID.fullmatch(name)
        return made_up[1] + self.text(made_up[2]) + made_up[3] if made_up else self.text(name)

    def message_id(self, name: str) -> str:
        """DSH checks that the id of a result it made up holds the id of the call."""
        repair = _REPAIR_ID.fullmatch(name)
        return repair[1] + self.call_id(repair[2]) + (repair[3] or "") if repair else self.legacy_id(name)

    def trimmed(self, name: str) -> str:
        """For an id that DSH refuses if it has space around it."""
        return self.text(name) if name == name.strip(WHITESPACE) else f" {self.text(name)}"
