"""What DSH's tools do, by name. A tool that is not listed may change anything."""

SHELLS = frozenset({"bash", "pwsh"})
EDITOR = "str_replace_editor"
FILE_CHANGERS = frozenset({"edit", "write", EDITOR})
FILE_SEARCHES = frozenset({"grep", "glob"})
DELEGATORS = frozenset({"subagent", "subagent_fork", "workflow"})
WAITERS = frozenset({"ask_user_question", "wait_agent", "terminal_read", "terminal_send"})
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

INCIDENTAL_ARGUMENTS = frozenset(
    {"description", "justification", "timeout", "timeoutMs", "timeout_ms", "timeoutSeconds", "timeout_seconds"}
)
TARGET_ARGUMENTS = ("file_path", "path", "url", "uri", "job_id", "agent_id", "id", "name")
STALE_FILE_CODES = frozenset({"FS_STALE_VERSION", "FS_NOT_OBSERVED"})
