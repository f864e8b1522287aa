import pytest

from dsh_triage.rules.next_request.refusals import refusal_in

LIMITS = {
    "context-overflow": [
        ("This model's maximum context length is 131072 tokens. However, you requested 141403 tokens", 131_072),
        ('400: {"message":"prompt is too long: 213462 tokens > 200000 maximum"}', 200_000),
        ("input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000, decrease input", 200_000),
        ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", 1_048_575),
        ("<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]", 129_024),
        ("Invalid request: Your request exceeded model token limit: 262144 (requested: 269030)", 262_144),
        ("prompt token count of 140000 exceeds the limit of 128000", 128_000),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 32_768),
        ("The input (9000 tokens) is longer than the model's context length (8,192 tokens).", 8192),
        ("上下文长度超过模型最大限制 65536", 65_536),
        ('400: {"code":"1261","message":"Prompt 超长"}', None),
        ("413 status code (no body)", None),
    ],
    "too-many-images": [
        ("Too many images in the request: 31, at most 30 are allowed", 30),
        ("Too many images in request. Max is 10.", 10),
        ("request contains 52 images, exceeding the maximum of 50 allowed per request", 50),
        ("too many images and documents: 120 + 0 > 100", 100),
        ("Too much media: 0 document pages + 107 images > 100", 100),
        ("At most 1 image(s) may be provided in one request.", 1),
        ("Exceeded maximum number of images (50) allowed in the request.", 50),
        ("Too many images provided. This model supports up to 5 images", 5),
        ("输入图片数量超过限制，最多支持 4 张", 4),
        ("输入图片数量超过限制", None),
    ],
    "call-id": [
        ("Invalid 'input[3].call_id': string too long. Expected a string with maximum length 64, but got", 64),
        ("messages.1.content.0.tool_use.id: String should have at most 64 characters", 64),
        ("Tool call id was call_0 but must be a-z, A-Z, 0-9, with a length of 9.", 9),
        ("messages.1.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'", None),
    ],
}


@pytest.mark.parametrize(("kind", "text", "limit"), [(kind, *each) for kind, all_ in LIMITS.items() for each in all_])
def test_the_limit_is_the_one_that_the_provider_names(kind, text, limit):
    refusal = refusal_in("INVALID_REQUEST", text)

    assert (refusal.kind.id, refusal.limit) == (kind, limit)


@pytest.mark.parametrize(
    ("code", "text", "kind"),
    [
        ("INVALID_REQUEST", "系统检测到输入或生成内容可能包含不安全或敏感内容", "content-refused"),
        ("INVALID_REQUEST", "The request was rejected because it was considered high risk", "content-refused"),
        ("SERVER", '500: {"code":"sensitive_words_detected"}', "content-refused"),
        ("INVALID_REQUEST", "invalid params, tool call result does not follow tool call (2013)", "call-order"),
        ("INVALID_REQUEST", "Invalid request: tool_call_id  is not found", "call-order"),
        ("INVALID_REQUEST", "unknown variant `image_url`, expected `text`", "image-refused"),
        ("CONTEXT_WINDOW_EXCEEDED", "in words never seen", "context-overflow"),
        ("INVALID_REQUEST", "messages 参数非法", "request-refused"),
        ("HTTP_422", "in words never seen", "request-refused"),
        ("RATE_LIMIT", "Request too large: too many images per minute", None),
        ("QUOTA", "Insufficient Balance", None),
        ("AUTH", "Authentication Fails", None),
        ("SERVER", "Internal error", None),
        ("TRANSPORT", "DeepSeek Messages transport failed", None),
        ("NO_ADAPTER", 'no adapter registered for provider "old"', None),
        ("INVALID_REQUEST", "Your credit balance is too low to access the API", None),
        ("INVALID_REQUEST", "400 API key not valid.", None),
        ("INVALID_REQUEST", "当前分组上游负载已饱和, 请稍后再试", None),
        ("INVALID_REQUEST", "Output data may contain inappropriate content.", None),
    ],
)
def test_only_an_error_that_will_recur_is_a_refusal(code, text, kind):
    refusal = refusal_in(code, text)

    assert (refusal and refusal.kind.id) == kind
