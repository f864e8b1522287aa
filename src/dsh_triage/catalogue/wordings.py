"""What real errors mean: one row for each wording, in English and Chinese. The first row that fits decides."""

import re
from enum import StrEnum
from typing import NamedTuple

from dsh_triage.catalogue import KINDS, errors, request
from dsh_triage.catalogue.kind import ProblemKind, Scope
from dsh_triage.language import tr


class Sort(StrEnum):
    """Where the cause of an error lies."""

    PASSING = "passing"
    SETTING = "setting"
    PLUGIN = "plugin"
    HOME = "home"
    HISTORY = "history"

    @property
    def words(self) -> str:
        return {
            Sort.PASSING: tr("This passes. Nothing is broken."),
            Sort.SETTING: tr("A setting is the cause."),
            Sort.PLUGIN: tr("A plugin is the cause."),
            Sort.HOME: tr("A file in DSH's home, or a folder, is the cause."),
            Sort.HISTORY: tr("The session's history is the cause."),
        }[self]


class Reading(NamedTuple):
    """`is_doubtful` if one such error proves nothing about the history: only its coming back does."""

    kind: ProblemKind
    status: int | None
    is_doubtful: bool

    @property
    def sort(self) -> Sort:
        return sort_of(self.kind)


def sort_of(kind: ProblemKind) -> Sort:
    if kind in errors.PASSING or kind.id in ("session-held", "turn-error"):
        return Sort.PASSING
    if kind in errors.SETTINGS or kind.id == "provider-gone":
        return Sort.SETTING
    if kind in errors.PLUGINS or kind.id == "plugin-stops-start":
        return Sort.PLUGIN
    return Sort.HOME if kind.scope in (Scope.HOME, Scope.STORE) or kind.id == "prompt-variable" else Sort.HISTORY


def _quoted(kind: ProblemKind) -> tuple[str, str]:
    return kind.id, "|".join(re.sub(r"<\w+>", ".{0,120}?", re.escape(said.replace("`", ""))) for said in kind.says)


_REFUSED = (
    r"invalid|unknown|unrecognized|unexpected|unsupported|not (?:a )?(?:valid|support|allow|permit|one of)|must|should"
    r"|incorrect|illegal|missing|required|exceed|too (?:large|high)|out of range|deprecated|cannot|only"
    r"|不支持|不正确|不合法|非法|无效|有误|错误|缺少|必须|超[过出]"
)
_TOOL = r"\btools?\b|function|工具"
_STREAM_REFUSED = r"CONTENT_REFUSED|(?:stop|finish)[ _]reason\W{1,4}(?:refusal|sensitive|content_filter)"
_NO_BODY = r"\b400 status code \(no body\)"
TOO_MANY_BYTES = r"(?:entity|payload|request|body).too.large|buffer the request body|请求体过大"

# A row is the id of a kind, and patterns that must all be found. Case and backticks do not count.
_Rows = tuple[tuple[str, ...], ...]

_OF_DSH_ITSELF: _Rows = (
    ("web-token-missing", r"web authentication required|reopen the URL printed"),
    ("port-in-use", r"EADDRINUSE|listen EACCES|端口.{0,12}占用"),
    ("session-held", r"AlreadyOwned|already owned by|会话.{0,12}被.{0,12}占用"),
    ("lock-left", r"waiting for the writer lock|\.lock\b.{0,40}(?:timed out|EEXIST)|写锁.{0,8}超时"),
    ("credentials-mode", r"credentials", r"beyond its owner|chmod 600|权限"),
    ("credentials-invalid", r"credentials-local:|\.credentials\.yaml", r"^(?!.*waiting for service)|yaml"),
    ("env-refused", r"\.env\b", r"launching environment|instead of putting it"),
    ("settings-invalid", r"settings-file:|settings\.yaml.{0,80}(?:invalid|line \d|YAML)"),
    ("plugin-stops-start", r"failed to parse (?:overlay|patches) .{0,300}?node_modules.{0,200}?patch\.ya?ml"),
    ("patch-invalid", r"failed to (?:parse|read) (?:overlay|patches)|top-level YAML array|duplicate loader entry id"),
    ("patch-invalid", r"cordis\.patch\.ya?ml", r"YAMLException|must be|解析失败"),
    ("manifest-invalid", r"is not valid JSON|in JSON at position|end of JSON", r"loadProfile|package\.json|\ufeff"),
    (
        "manifest-invalid",
        r"profile manifest|dsh\.profile\.bundles|ENOENT.{0,200}profiles[\\/]+[\w-]+[\\/]+package\.json",
    ),
    ("preset-broken", r"names a plugin that cannot be resolved", r"^(?!.*(?:startup failed|plugin tree failed))"),
    ("prompt-variable", r"(?:unknown|malformed) prompt variable|prompt variable .{0,80} has no value"),
    ("plugin-fails-turn", r"preset|prompt section|\btool\b|adapter", r"is already registered"),
    (
        "preset-broken",
        r"preset .{0,120}failed to mount|预设.{0,40}(?:加载|挂载)失败|resume failed.{0,300}invalid config",
    ),
    ("plugin-stops-start", r"startup failed|plugin tree failed|did not activate|failed to (?:import|apply) loader"),
    (
        "plugin-stops-start",
        r"profile bundle|declares (?:no )?dsh\.|failed to load plugins|插件.{0,12}(?:加载|启动)失败",
    ),
    (
        "plugin-fails-turn",
        r"request extension|REQUEST_EXTENSION|INVALID_(?:MODEL_(?!ID|NAME|ERROR)\w+|ADAPTER|PREPARED_CALL)",
    ),
    ("provider-gone", r"NO_ADAPTER|no adapter registered|adapter does not own|has no configured model"),
)
# These have words of a refused history, such as "too large", but no message is to blame.
_LOOK_ALIKES: _Rows = (
    ("rate-limited", r"tokens per (?:min|hour|day)|\btp[md]\b|每分钟"),
    ("key-refused", r"(?:organi[sz]ation|account) (?:has been|is|was) (?:disabled|suspended|deactivated|banned)"),
    ("key-refused", r"(?:账[号户]|用户).{0,20}已被?(?:封禁|禁用|停用|冻结)|实名认证"),
    (
        "provider-down",
        r"(?:moderation|审核)(?: service| API|服务|接口).{0,20}(?:unavailable|timed? ?out|异常|超时|不可用)",
    ),
    ("provider-down", r"model (?:is |was |has )?(?:unloaded|crashed|loading)|failed to load (?:the )?model"),
    ("bad-reply", r"output (?:data|text) may contain|output new_sensitive|output blocked by"),
    ("bad-reply", r"(?:输出|生成)的?(?:内容|结果).{0,12}(?:敏感|违规|不安全)", r"^(?!.*输入)"),
)
_OF_THE_REQUEST: _Rows = (
    ("prompt-needed", r"prefill|(?:must|should) end with (?:a )?user|ending with (?:a |an )?(?:model|assistant)"),
    ("prompt-needed", r"last (?:message|role|turn)|最后一条消息", r"assistant|user|model"),
    ("developer-role", r"\bdeveloper\b", r"role|variant|not one of|角色"),
    (
        "developer-role",
        r"角色信息不正确|角色.{0,6}(?:无效|不支持|非法)|incorrect role information|unexpected message role",
    ),
    ("too-many-tools", r"tool_count|too many (?:tools|functions)|(?:number|maximum) of (?:\d+ )?tools|工具数量"),
    ("too-many-tools", r"'tools': array too long|at most \d+ (?:tools|function)"),
    ("result-reference", r"referenced name", r"function_response"),
    ("tool-schema", r"invalid schema for|tool.?schema|input_schema|function_declarations|tools(?:\[\d+\]|\.\d+)\."),
    ("tool-schema", r"tool names must be unique|duplicate (?:tool|function) name|function name .{0,80} is duplicated"),
    ("tool-schema", r"decoding guidance|root objects? must"),
    ("tool-schema", _TOOL, r"schema|function\.parameters|参数定义", _REFUSED),
    ("reasoning-signature", r"invalid signature in thinking|(?:thinking|thought)[ _.]?signature|encrypted.content"),
    ("reasoning-signature", r"(?:thinking|reasoning).{0,120}(?:cannot be modified|without its required)"),
    *map(_quoted, request.NAMED_BY_ERRORS),
    ("call-order", r"tool use concurrency"),
    ("empty-message", r"text field in the ContentBlock.{0,60}is blank"),
    ("content-refused", _STREAM_REFUSED),
    ("content-refused", r"content.?(?:filter|moderation|policy)|违禁|违规内容"),
    ("content-refused", r"不安全|不合规", r"内容|输入|提示词"),
    (
        "context-overflow",
        r"context.?(?:length|size|window)|上下文|输入.{0,6}长度",
        r"exceed|too (?:long|large)|超[过出长]",
    ),
    ("context-overflow", r"exceeds? max message tokens|(?:prompt|input) \(\d+ tokens\) is too long"),
    ("context-overflow", TOO_MANY_BYTES),
    ("gateway-refuses", r"instructions are (?:required|not valid)"),
    ("gateway-refuses", r"unapproved channel|illegal API invocation|unauthorized client|client not allowed"),
    ("gateway-refuses", r"only (?:available|authorized) for|(?:location|region|territory) (?:is )?not supported"),
    (
        "gateway-refuses",
        r"CLIENT_UPGRADE_REQUIRED|requires DeepSeek Harness|地区.{0,8}(?:不支持|不可用)|仅限.{0,20}使用",
    ),
)
_THAT_PASS: _Rows = (
    ("provider-down", r"无可用渠道|no available (?:channel|account)|deadline exceeded|负载已饱和"),
    ("balance-empty", r"balance|arrearage|billing|credits?\b|out of (?:extra )?usage|payment|余额|欠费|充值"),
    ("rate-limited", r"rate.?limit|too many requests|usage.?limit|per (?:minute|day)|\b[rt]pm\b|concurren"),
    ("rate-limited", r"限流|限额|使用上限|频率|频繁|并发"),
    (
        "balance-empty",
        r"quota|spend(?:ing)? limit|budget.{0,20}exceeded|subscription.{0,20}expired|额度|套餐.{0,6}[到过]期",
    ),
    ("key-refused", r"api.?key|unauthori[sz]ed|authenticat|MISSING_CREDENTIAL|SIGN_IN_REQUIRED|TOKEN_INVALID"),
    ("key-refused", r"(?:invalid|expired) (?:access )?token|token.{0,10}expired|密钥|令牌|鉴权|认证失败|未登录"),
    ("network-failed", r"transport failed|fetch failed|failed to fetch|connection (?:error|reset|refused)|socket hang"),
    ("network-failed", r"\bE(?:CONN\w+|NOTFOUND|AI_AGAIN|TIMEDOUT)\b|certificate|other side closed|网络|连接失败"),
    ("bad-reply", r"MALFORMED_RESPONSE|EMPTY_RESPONSE|STREAM_CLOSED|stream ended|tool input is invalid JSON"),
    ("provider-down", r"overloaded|\bbusy\b|temporar|(?:try again|retry) later|timed? ?out|empty response"),
    (
        "provider-down",
        r"internal server error|bad gateway|service unavailable|繁忙|超时|稍后|负载|服务.{0,4}(?:异常|不可用)",
    ),
)
_OF_A_SETTING: _Rows = (
    ("effort-unsupported", r"effort|thinking.?level|(?:推理|思考)(?:强度|等级|档位)", _REFUSED),
    ("model-unknown", r"model.{0,60}not.(?:be )?(?:exist|found|supported|available)|模型.{0,20}(?:不存在|已下线)"),
    ("model-unknown", r"(?:invalid|unknown|unsupported|no such|not a valid).model|supported (?:API )?model names"),
    ("route-setting", r"temperature|top_p|max_?(?:completion_|output_)?tokens|tool.choice|budget_tokens|\bheader\b"),
    ("route-setting", r"stream_options|enable_thinking|thinking\.type|response_format|cache_control|prompt_cache"),
    ("route-setting", r"(?:unsupported|unknown|unrecognized) (?:parameter|field|request argument)|unknown name"),
    ("route-setting", r"extra inputs are not permitted|anthropic-beta|\bx-[\w-]+-session|INVALID_CONFIG|请求头"),
    ("route-setting", r"maximum (?:output )?tokens you requested|\b(?:store|stream)\W{1,2}must be"),
    ("route-setting", r"not support\W{1,2}(?:tool|function|system)|不支持.{0,4}(?:工具|函数|function)"),
    (
        "route-setting",
        r"(?:tools?|tool use|function call\w*|system (?:messages?|role)) (?:is|are) not (?:support|allow)",
    ),
    ("route-setting", r"system message must be|tool must be one of|invalid (?:message role: system|chat setting)"),
)
_THROWN = r"cannot (?:read|set) propert|is not (?:a function|iterable|defined)|without inject"

_BY_STATUS = {
    **dict.fromkeys((401, 403), "key-refused"),
    **dict.fromkeys((400, 422, 451), "refused-once"),
    402: "balance-empty",
    404: "model-unknown",
    405: "model-unknown",
    408: "provider-down",
    413: "context-overflow",
    429: "rate-limited",
}
_STATUS_OF_CODE = {
    **dict.fromkeys(("INVALID_REQUEST", "UNSUPPORTED_CONTENT", "IMAGE_OFFLOAD_REQUIRED"), 400),
    **dict.fromkeys(("QUOTA", "ACCOUNT_QUOTA"), 402),
    "AUTH": 401,
    "TIMEOUT": 408,
    "RATE_LIMIT": 429,
    "SERVER": 500,
}
_STATUS = re.compile(
    r"""(?:^|failed|失败|error|status|http|code|状态码|INVALID_REQUEST|forbidden)[\s"':(\[<=_]{0,5}([45]\d\d)(?![\d.,]\d|\d)""",
    re.IGNORECASE,
)
_CODE = re.compile(rf"(?<![A-Za-z_])(?:{'|'.join(_STATUS_OF_CODE)}|TRANSPORT)(?![A-Za-z_])")
_TOKENS_ASKED_FOR = (
    r"(?P<input>\d{1,9}) (?:in the messages|in your prompt|of text input).{0,40}?(?P<reply>\d{1,9}) (?:in|for) the "
    r"(?:completion|output)",
    r"context limit: (?P<input>\d{1,9}) \+ (?P<reply>\d{1,9})",
    r"is too large: (?P<reply>\d{1,9}).{0,100}?has (?P<input>\d{1,9}) input tokens",
)
_MOST_CHARACTERS = 6000


def says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def _first_fitting(rows: _Rows, text: str) -> str | None:
    return next((kind for kind, *patterns in rows if all(says(pattern, text) for pattern in patterns)), None)


def _status_of(text: str, codes: list[str]) -> int | None:
    """A relay wraps its own failure in a 400, so any other status counts first."""
    found = [*map(int, _STATUS.findall(text)), *(_STATUS_OF_CODE[code] for code in codes if code in _STATUS_OF_CODE)]
    return next((status for status in found if status != 400), found[0] if found else None)


def _is_mostly_for_the_reply(text: str) -> bool:
    """Whether the room kept for the reply, which is a setting, takes more of the context than the history does."""
    found = next(filter(None, (re.search(pattern, text) for pattern in _TOKENS_ASKED_FOR)), None)
    return found is not None and int(found["reply"]) > int(found["input"])


def read_error(text: str, code: str = "") -> Reading | None:
    """`code` is the one that DSH recorded with the text. None if neither means anything here."""
    text = " ".join(f"{text[:_MOST_CHARACTERS]} {code}".replace('\\"', '"').replace("`", "").split())
    codes = _CODE.findall(text)
    status = _status_of(text, codes)
    if says(_NO_BODY, text):  # DSH takes this for an overflow, but a gateway that is down sends it too.
        return Reading(KINDS["context-overflow" if code == "CONTEXT_WINDOW_EXCEEDED" else "refused-once"], 400, True)
    is_of_the_account = status in (401, 402, 408, 429) or "TRANSPORT" in codes
    rows = _THAT_PASS if is_of_the_account else (*_OF_THE_REQUEST, *_THAT_PASS, *_OF_A_SETTING)
    thrown = ("provider-down" if status else "plugin-fails-turn", _THROWN)  # With a status, the provider's code threw.
    kind = _first_fitting((*_OF_DSH_ITSELF, *_LOOK_ALIKES, *rows, thrown), text)
    if kind == "context-overflow" and _is_mostly_for_the_reply(text):
        kind = "route-setting"
    is_of_the_server = status is not None and status >= 500
    if kind is None:
        by_status = "provider-down" if is_of_the_server else _BY_STATUS.get(status or 0)
        kind = "network-failed" if "TRANSPORT" in codes else by_status
    is_doubtful = is_of_the_server or status == 403 or kind == "refused-once" or says(_STREAM_REFUSED, text)
    return Reading(KINDS[kind], status, is_doubtful) if kind else None
