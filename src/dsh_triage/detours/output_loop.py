"""A reply that is nearly all repeats of a few sentences."""

from collections import Counter
from collections.abc import Mapping

from dsh_triage.detours.advice import setting
from dsh_triage.detours.cost import Cost, ProviderModel, spent_on
from dsh_triage.detours.sentences import Sentence, are_mostly_repeats, fragments_of, sentences_of
from dsh_triage.detours.signal import (
    CHARACTERS_PER_TOKEN,
    DetourKind,
    Evidence,
    Replay,
    Signal,
    SuggestedSetting,
    Suggestion,
)
from dsh_triage.detours.watcher import Watcher
from dsh_triage.detours.wording import first_few, quoted
from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import Usage, streamed_text, text_of, usage_of
from dsh_triage.schema.bodies import ReasoningBlock, Reply, TextBlock
from dsh_triage.schema.values import as_integer, as_list, as_object
from dsh_triage.settings import Thresholds
from dsh_triage.text import safe_line

_KINDS = ("text", "reasoning")
_MAX_CHARACTERS = 4 * 2**20
_SUGGESTED_MAX_TOKENS = 32_768
_REPEATS_TOLERATED = 5
_MOST_DISTINCT = 0.7


def _may_loop(text: str, limits: Thresholds) -> bool:
    """The quick test. In text that is nearly all repeats, a few characters taken from almost anywhere recur."""
    size, count = len(text), text.count
    two = size * 2 // 3
    least = 3 if limits.loop_distinct_share <= 0.2 else 2
    for at in (size // 3, two, size * 5 // 6):
        if count(text[at : at + 5]) >= least:
            break
    else:
        return False
    if 2 * count(text[two : two + 12]) >= limits.loop_sentences:
        return True
    fragments = fragments_of(text)
    return len(fragments) >= limits.loop_sentences and sum(map(len, set(fragments))) <= _MOST_DISTINCT * size


class OutputLoops(Watcher):
    def handlers(self) -> Mapping[str, Handler]:
        return {"assistant/message": self._replied, "assistant/attempt": self._broke_off}

    def _replied(self, event: Event) -> None:
        reply: Reply = event.body
        limits = self.limits
        for block in reply.message.content:
            text = block.text if type(block) is ReasoningBlock or type(block) is TextBlock else ""
            if len(text) >= 2 * limits.loop_sentences and _may_loop(text, limits):
                content = event.data["message"]["content"]
                if self._examine(event, {kind: text_of(content, kind) for kind in _KINDS}):
                    return
                break
        if reply.usage and reply.usage.output_tokens > _SUGGESTED_MAX_TOKENS:
            self.collector.needed.add("maxTokens")

    def _broke_off(self, event: Event) -> None:
        self._examine(event, {kind: streamed_text(event.data.get("stream"), kind) for kind in _KINDS})

    def _examine(self, event: Event, texts: dict[str, str]) -> bool:
        """Whether it is a loop."""
        signals = []
        for kind, whole in texts.items():
            text = whole[:_MAX_CHARACTERS]
            sentences = sentences_of(text)
            if len(sentences) < self.limits.loop_sentences:
                continue
            counts = Counter([words for _, words in sentences])
            # A reply that was cut off ends in part of a sentence, which is nothing new.
            last = sentences[-1][1]
            if counts[last] == 1 and _was_said(text, sentences[-1], counts):
                del counts[last]
            repeats = sum(len(words) * (count - 1) for words, count in counts.items())
            few = are_mostly_repeats(len(counts), len(sentences), self.limits)
            if few and repeats >= sum(map(len, counts)):
                share = len(whole) / sum(map(len, texts.values()))
                signals.append(self._signal(event, kind, text, sentences, counts, share))
        self.collector.add(signals)
        return bool(signals)

    def _signal(
        self, event: Event, kind: str, text: str, sentences: list[Sentence], counts: Counter[str], share: float
    ) -> Signal:
        cut, known = _onset(sentences, counts)
        wasted = share * (1 - cut / len(text))
        usage = usage_of(event.data)
        tokens = round(usage.output * wasted) if usage else 0
        common = [f"{count:,} × {safe_line(words, 120)}" for words, count in counts.most_common(6) if count > 1]
        replay = Replay(len(text), cut, "characters", _dropped(len(text) - cut, known), known, tokens=tokens)
        ((words, times),) = counts.most_common(1)
        sentence, route = quoted(words), self.collector.route
        action = tr(
            "Stop a reply once {count} sentences in a row only repeat earlier ones, as {sentence} did, and ask again "
            "in other words.",
            count=_REPEATS_TOLERATED,
            sentence=sentence,
        )
        suggestion = Suggestion("output-loop-cut", "prompt", 0.6, tr("Cut a reply that repeats itself"), action, replay)
        length = round(usage.output * share) if usage and usage.output else len(text) // CHARACTERS_PER_TOKEN
        if length > _SUGGESTED_MAX_TOKENS and all(route):
            suggestion = _cap(route, replay, length)
        sizes = {"count": len(sentences), "distinct": len(counts)}
        if kind == "text":
            detail = tr("the reply has {count} sentences, of which only {distinct} distinct", **sizes)
            account = tr("The reply said {sentence} {count:,} times, and little else.", sentence=sentence, count=times)
        else:
            detail = tr("the reasoning has {count} sentences, of which only {distinct} distinct", **sizes)
            account = tr(
                "The reasoning said {sentence} {count:,} times, and little else.", sentence=sentence, count=times
            )
        spent = spent_on(route, event.time, Usage(output=tokens))
        return Signal(
            kind=DetourKind.OUTPUT_LOOP,
            sub=kind,
            metric=len(sentences),
            metric_unit="sentences",
            detail=detail,
            evidence=Evidence.at([self.collector.place(event)]),
            cost=Cost(0, tokens, round(_streaming_time(event) * wasted), (spent,)),
            suggestion=suggestion,
            cause=tr("a reply repeated itself"),
            account=account,
            repeated=first_few(common, len(common)),
        )


def _dropped(characters: int, known: bool) -> str:
    if known:
        return tr("The cut drops {count:,} characters, all of them repeats.", count=characters)
    return tr("The cut drops {count:,} characters, some of which may have been new.", count=characters)


def _cap(route: ProviderModel, earliest: Replay, tokens: int) -> Suggestion:
    """A setting needs nobody to watch, though it cuts later."""
    kept = round(earliest.before * _SUGGESTED_MAX_TOKENS / tokens)
    known = earliest.foreseeable and kept >= earliest.after
    detail = _dropped(earliest.before - kept, known)
    replay = Replay(earliest.before, kept, "characters", detail, known, tokens=tokens - _SUGGESTED_MAX_TOKENS)
    names = {"provider": quoted(route[0]), "model": quoted(route[1])}
    title = tr("Cap the length of a reply from {model} on {provider}", **names)
    purpose = tr("Set maxTokens to {value}, to limit what a repeating reply can cost.", value=_SUGGESTED_MAX_TOKENS)
    return setting(
        "output-loop-cut", 0.6, title, purpose, SuggestedSetting("maxTokens", _SUGGESTED_MAX_TOKENS, *route), replay
    )


def _was_said(text: str, last: Sentence, counts: Counter[str]) -> bool:
    start, words = last
    return text.find(words, 0, start) >= 0 or any(other != words and other.startswith(words) for other in counts)


def _onset(sentences: list[Sentence], counts: Counter[str]) -> tuple[int, bool]:
    """Where a guard would cut: after a few repeats in a row. And whether only repeats came after that."""
    seen: set[str] = set()
    in_a_row = 0
    for start, words in sentences:
        if in_a_row == _REPEATS_TOLERATED:
            return start, seen.issuperset(counts)
        in_a_row = in_a_row + 1 if words in seen else 0
        seen.add(words)
    return sentences[-1][0], seen.issuperset(counts) and in_a_row > 1


def _streaming_time(event: Event) -> int:
    first = as_object(next(iter(as_list(event.data.get("stream"))), None))
    started, ended = as_integer(first.get("time", first.get("time0"))), event.time
    return 0 if started is None or ended is None else max(ended - started, 0)
