"""What DSH's tools do, by name. A tool that is not listed may change anything."""

SHELLS = frozenset({"bash", "pwsh"})
EDITOR = "str_replace_editor"
PATCHER = "apply_patch"
FILE_CHANGERS = frozenset({"edit", "write", EDITOR, PATCHER})
FILE_SEARCHES = frozenset({"grep", "glob"})
DELEGATORS = frozenset({"subagent", "subagent_fork", "workflow"})
PERSON_WAITERS = frozenset({"ask_user_question", "terminal_send"})
"""Each waits for the answer to something new."""
WAITERS = PERSON_WAITERS | {"wait_agent", "terminal_read"}
LISTERS = frozenset({"job_list", "list_agents"})
JOB_WATCHERS = LISTERS | {"job_output", "wait_agent", "terminal_read"}
BOOKKEEPERS = frozenset(
    {
        "todo_write",
        "create_goal",
        "get_goal",
        "update_goal",
        "team_task_create",
        "team_task_update",
        "loop_doctor_diagnose",
    }
)
LOOKERS = FILE_SEARCHES | {
    "read",
    "read_image",
    "read_mcp_resource",
    "skill",
    "web_fetch",
    "web_search",
    "job_list",
    "job_output",
    "list_agents",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "list_subagent_models",
    "schedule_list",
    "session_event_read",
    "session_event_search",
    "session_event_trace",
    "session_search",
    "session_trace",
    "team_task_get",
    "team_task_list",
    "terminal_list",
}

NO_WORK = BOOKKEEPERS | LISTERS | {"team_task_get", "team_task_list", "schedule_list"}

ESCALATION = "sandbox_permissions"
INCIDENTAL_ARGUMENTS = frozenset(
    {"description", "justification", "timeout", "timeoutMs", "timeout_ms", "timeoutSeconds", "timeout_seconds"}
)
TARGET_ARGUMENTS = ("file_path", "path", "url", "uri", "job_id", "agent_id", "id", "name")
STALE_FILE_CODES = frozenset({"FS_STALE_VERSION", "FS_NOT_OBSERVED"})
