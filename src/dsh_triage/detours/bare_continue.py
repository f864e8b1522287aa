"""A message that only tells the agent to go on. It brings no news, so the run carries on across it."""

import re

from dsh_triage.log.messages import blocks_of, text_of
from dsh_triage.schema.values import Object, as_list

_MAX_CHARACTERS = 60
_NOT_LETTERS = re.compile(r"[\W_]+")
_GO_ON = (
    "continue|goon|goahead|keepgoing|keepworking|keeptrying|keepatit|carryon|moveon|proceed|resume|dontstop|donotstop"
    "|pickup|finish|继续|繼續|接着|接著|往下|然后呢|别停|不要停|做完|jixu|続けて|계속"
)
_FILLER = (
    "please|pls|plz|ok|okay|yes|just|now|then|and|thanks|working|with|the|your|task|work|from|whereyouleftoff"
    "|whereyoustopped|can|could|would|you|lets|sure|good|alright|it|this|that|job|up|untildone|untilitsdone|thankyou"
    "|请|請|麻烦|帮我|你|您|好的|好|行|可以|嗯|那|就|快|再|把它|吧|啊|呀|哈|呗|吗|哦|嘛|一下|做|干活|干|弄|搞|来|写|跑"
    "|执行|进行|推进|完成|处理|工作|任务|下去|剩下|刚才|之前|上面|未|直到|的|谢谢"
)
_BARE = re.compile(f"(?:{_FILLER})*(?:{_GO_ON})(?:{_GO_ON}|{_FILLER})*|go")


def is_bare_continue(message: Object) -> bool:
    """Asking to try again is not one: the user may have changed something."""
    content = message.get("content")
    text = text_of(content)
    if len(text) > _MAX_CHARACTERS or len(blocks_of(content, "text")) < len(as_list(content)):
        return False
    return _BARE.fullmatch(_NOT_LETTERS.sub("", text.lower())) is not None
