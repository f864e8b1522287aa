"""Finds API keys and other credentials in text, and masks them.

The prefixes follow the rules of Gitleaks and its successor Betterleaks (2.0), which are the lists to compare with.
Lengths are left open, so that a key is still found after its provider has made it longer, or a log has cut it short.
"""

import json
import re
from os.path import commonprefix

_MASK = "MASKED-KEY"
_MASKS = re.compile(rf"{_MASK}(?:-[A-Za-z0-9]{{4}})?")
_PREFIXES = (
    # Models. `sk-` is DeepSeek, OpenAI, Anthropic, OpenRouter, Kimi, Qwen, MiniMax, SiliconFlow and most relays.
    r"sk-|sk_|csk-|gsk_|xai-|pplx-|nvapi-|hf_|r8_|tgp_v1_|tvly-|llx-|lsv2_|pcsk_|wandb_v1_|AIza|AQ\.Ab8|ABSK|bce-v3/",
    # Clouds.
    r"AKIA|ASIA|LTAI|AKID|AKLT|ya29\.|GOCSPX-|do[opr]_v1_|cf[ua]t_|HRKU-|vc[aikpr]_|sbp_|sb_secret_|dapi|hv[bs]\.",
    # Code and packages.
    r"gh[oprsu]_|github_pat_|gl(?:pat|rt|dt|ptt|oas|cbt)-|npm_|pypi-Ag|dckr_[op]at_|rubygems_|AKCp|ATAT|CCIPAT_",
    # Services.
    r"xox[a-s]-|xapp-|rk_(?:live|test)_|whsec_|SG\.|shp(?:at|ca|pa|ss)_|ntn_|lin_api_|figd_|PMAK-|sntry[su]_|glsa_",
    r"tskey-|ops_eyJ|AGE-SECRET-KEY-",
)
# These two are slow to compile, so that waits for the first word that looks random.
_KNOWN_SHAPE = (
    # A key may follow an escape such as `\n`, `\u662f` or `%20`, or a terminal's colour code.
    r"(?a)(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9A-Fa-f]{4})|(?<=%[0-9A-F]{2})|(?<=[0-9\[]m))"
    rf"(?:(?:{'|'.join(_PREFIXES)})(?P<rest>(?:[\w+/-]|\.(?=\w)){{16,}}=*)"
    r"|(?<![_-])eyJ[\w-]{15,2000}\.eyJ[\w-]{15,}\.[\w-]*"  # A JSON web token.
    r"|[0-9a-f]{32}\.[A-Za-z0-9]{16}\b)"  # Zhipu.
)
_NAMED_AS_KEY = (
    r"(?:(?:(?i:(?:api|access|secret|private|auth|account|app)[ _-]?key|token|secret|passw(?:or)?d)"
    r"|_KEY|密钥|令牌|密码)"
    r"[\\\"'`*\] ]{0,4}(?:[:=：是为]|:=|=>| is)|--(?:api-key|token) |Bearer |Basic |[?&]key=)[\\\"'`* ]{0,4}\Z"
)
_NAME_CHARACTERS = 30
_ENOUGH_OF_A_KEY = 200
_LONG_WORD = re.compile(r"[\w+/-](?<![\w+/-].)[\w.+/-]{15,}(?<!\.)=*", re.ASCII)
_RANDOM = re.compile(r"[A-Za-z0-9]{12,}")
_WORDS = re.compile(r"[A-Z]?[a-z]{2,20}(?:[0-9]{0,4}[A-Z][a-z]{2,20}){0,4}[0-9]{0,4}|[A-Z]{2,15}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY)(?: BLOCK)?-----(?:[^-]|-(?!-)){40,10000}")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{16,}=*")
_URL_PASSWORD = re.compile(r"(://[\w.%+-]{0,100}:)(?![$%{<*]|pass(?:word)?@)[^\s/@\"'\\]{3,200}(?=@[\w\[])")
_JSON_STRING = re.compile(r'(?P<name>"[\w-]{1,40}": ?)?(?P<string>"[^"\\]*(?:\\.[^"\\]*)*")')


def mask_keys(text: str) -> str:
    """Each key becomes `MASKED-KEY-` and its last four characters, by which providers list it. A password has none."""
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(lambda block: _KEY_LINE.sub(_masked_line, block[0]), text)
    if "://" in text:
        text = _URL_PASSWORD.sub(rf"\1{_MASK}", text)
    return _LONG_WORD.sub(_masked_word, text)


def masked_json(document: str) -> str:
    """Each string is masked as it reads, since its escapes would hide a key, or be broken by the mask."""
    return _JSON_STRING.sub(_masked_string, document)


def masked_start(text: str, length: int) -> str:
    """The first characters, with no piece of a key left at the cut."""
    return mask_keys(text[: length + _ENOUGH_OF_A_KEY])[:length]


def masked_around(text: str, start: int, end: int, reach: int) -> tuple[str, int, int]:
    """The text within `reach` of a span, and the span's place in it. A span that touches a key takes in its mask."""
    before, after = text[max(start - reach - _ENOUGH_OF_A_KEY, 0) : start], text[end : end + reach + _ENOUGH_OF_A_KEY]
    masked = mask_keys(whole := before + text[start:end] + after)
    if masked == whole:
        return whole, len(before), len(whole) - len(after)
    first = len(commonprefix([mask_keys(before), masked]))  # noqa: RUF071
    rest = len(commonprefix([mask_keys(after)[::-1], masked[first:][::-1]]))  # noqa: RUF071
    return masked, first, len(masked) - rest


def masks_in(masked: str) -> set[str]:
    """One for each different key that `mask_keys` has masked there, and one for all passwords and private keys."""
    return set(_MASKS.findall(masked))


def _masked_string(found: re.Match[str]) -> str:
    name, string = mask_keys(found["name"] or ""), found["string"]
    text = json.loads(string) if "\\" in string else string[1:-1]
    masked = mask_keys(name + text)[len(name) :]
    return name + (string if masked == text else json.dumps(masked, ensure_ascii=string.isascii()))


def _masked_line(line: re.Match[str]) -> str:
    return _MASK if _is_random(line[0].replace("+", "").replace("/", "")) else line[0]


def _masked_word(word: re.Match[str]) -> str:
    text, (start, end) = word.string, word.span()
    if not _RANDOM.search(text, start, end):
        return word[0]
    for key in re.compile(_KNOWN_SHAPE).finditer(text, start, end):
        if key["rest"] is None or _is_random(key["rest"]):
            return text[start : key.start()] + _mask_of(key[0]) + text[key.end() : end]
    is_named = re.compile(_NAMED_AS_KEY).search(text, max(start - _NAME_CHARACTERS, 0), start)
    return _mask_of(word[0]) if is_named and _is_random(word[0]) else word[0]


def _is_random(word: str) -> bool:
    """Unlike a name in code, a path or a placeholder."""
    runs = _RANDOM.findall(word[:200])
    return bool(_UUID.search(word[:60])) or any(len(set(run)) > 6 and not _WORDS.fullmatch(run) for run in runs)


def _mask_of(key: str) -> str:
    return f"{_MASK}-{re.sub('[^A-Za-z0-9]', '', key)[-4:]}"
