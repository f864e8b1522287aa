"""DSH's own names for things. A name that a plugin, a person or another provider chose is content."""

from dsh_triage.conversation.parts import RENAMED_TYPES
from dsh_triage.detours import tools
from dsh_triage.log.old.v0 import RETIRED_TYPES
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.redaction.rules import one_of
from dsh_triage.schema.event_types import KNOWN_TYPES

EVENT_TYPE = one_of(
    " ".join(
        {
            "session",
            *KNOWN_TYPES,
            *CHUNK_TYPES,
            *RENAMED_TYPES,
            *RETIRED_TYPES,
        }
    )
)
BLOCK_TYPE = one_of("text reasoning image file tool-call tool-result tool-addition tool-removal")
TOOL = one_of(
    "ask_user_question exit_plan_mode interrupt_agent job_kill run_code send_message subagent subagent_fork workflow "
    "working_directory "
    + " ".join(tools.SHELLS | tools.FILE_CHANGERS | tools.WAITERS | tools.BOOKKEEPERS | tools.LOOKERS)
)
PROVIDER = one_of("deepseek deepseek-official fork spawn")
MODEL = one_of("deepseek-chat deepseek-reasoner", r"deepseek-v[0-9](?:\.[0-9])?(?:-flash|-pro)?")
EFFORT = one_of("off minimal low medium high xhigh max")
PRESET = one_of("code ptc minimal standard")
SANDBOX = one_of("read-only workspace-write danger-full-access")
SOURCE = one_of("""
    user model tool plugin fallback provider system-prompt runtime-context tool-registry compact compact-checkpoint
    compact-basic dsh-compaction-basic ptc-mode tools-code-mode tools-ptc @deepseek-ai/dsh-system-prompt
    agent-instructions session-reference team-message goal skill-invocation skill-catalog coordinator subagent-report
    subagent-settled webhook agent-message model-selection plan-mode time-context tmux-context user-approval
    repeat-tool-reminder tool-cordis cordis-host-runner tool-goal tool-jobs hooks-codex hooks-claude-code schedule
    dsh-session-title-llm retry
""")
ERROR_NAME = one_of("Error AbortError FsError LlmError ToolNotStartedError ToolOutcomeUnknownError")
ERROR_CODE = one_of("""
    ABORTED ABORTED_BEFORE_DISPATCH INVALID_ARGS INVALID_TOOL_OUTPUT TOOL_NOT_STARTED TOOL_OUTCOME_UNKNOWN TOOL_TIMEOUT
    UNKNOWN UNKNOWN_TOOL FS_ABORTED FS_AMBIGUOUS_EDIT FS_EDIT_NOT_FOUND FS_IO_ERROR FS_NOT_DIRECTORY FS_NOT_FOUND
    FS_NOT_OBSERVED FS_NOT_REGULAR_FILE FS_NOT_TEXT FS_PERMISSION_DENIED FS_SANDBOX_DENIED FS_STALE_VERSION
    FS_TOO_LARGE SEARCH_ABORTED SEARCH_FAILED SEARCH_INVALID_PATTERN WEB_ABORTED WEB_BLOCKED_URL WEB_FETCH_TIMEOUT
    WEB_FETCH_TOO_LARGE WEB_INVALID_URL WEB_PROVIDER_ERROR AUTH CONTEXT_WINDOW_EXCEEDED EMPTY_RESPONSE INVALID_REQUEST
    CONTENT_REFUSED
    INVALID_RESPONSE INVALID_REPLAY_STATE MALFORMED_RESPONSE NO_ADAPTER QUOTA RATE_LIMIT SERVER STREAM_CLOSED TIMEOUT
    TRANSPORT UNKNOWN_MODEL UNSUPPORTED_CONTENT UNSUPPORTED_OPTION UNSUPPORTED_REASONING_EFFORT
""")
INSTANT = one_of("", r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3}Z")
