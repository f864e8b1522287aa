"""The problems that an error names, and that lie outside the session's history. `wordings` recognises them."""

from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity
from dsh_triage.language import tr


def _passing(kind_id: str, summary: str, cause: str, remedy: str) -> ProblemKind:
    meaning = tr("The session is not the cause, and needs no repair.")
    return ProblemKind(kind_id, Severity.WARNING, Scope.REQUEST, Fix.NONE, summary, meaning, cause, remedy)


def _in_every_turn(kind_id: str, summary: str, cause: str, remedy: str, fix: Fix = Fix.BY_USER) -> ProblemKind:
    meaning = tr("Every turn fails until this is put right. No message of the session is the cause.")
    return ProblemKind(kind_id, Severity.BLOCKS, Scope.REQUEST, fix, summary, meaning, cause, remedy)


REFUSED_ONCE = _passing(
    "refused-once",
    tr("The provider refused the last request once, and that alone proves nothing."),
    tr("A relay often reports a passing failure of its own as a bad request."),
    tr("Send it again. If the same error comes back, run `dsh-triage check`."),
)
PASSING = (
    _passing(
        "key-refused",
        tr("The provider did not accept your key, or DSH has none for it."),
        tr("The key is missing, mistyped or expired, or may not use this model. The log has the provider's own words."),
        tr("Enter the key again in DSH's settings, or sign in again. Then send your message again."),
    ),
    _passing(
        "balance-empty",
        tr("Your balance or allowance with the provider is used up."),
        tr("Some providers report this as a bad request."),
        tr("Top up, or choose another provider. Then send your message again."),
    ),
    _passing(
        "rate-limited",
        tr("You have reached the provider's limit for now."),
        tr("Too many requests or tokens in a minute, in some hours or in a week."),
        tr("Wait until the time that the error names, and send your message again."),
    ),
    _passing(
        "provider-down",
        tr("The provider, or a relay before it, failed to answer."),
        tr("It is overloaded, timed out, or has no channel for this model at present."),
        tr(
            "Send it again later, or choose another model. If only this session fails, and every time, "
            "`dsh-triage fork ID --handover` goes on in a fresh one."
        ),
    ),
    _passing(
        "network-failed",
        tr("DSH could not reach the provider, or lost the connection."),
        tr("The network, a proxy or a certificate. DSH says the same if an image of the session is missing."),
        tr("Check the network and the proxy, and send it again. `dsh-triage check` finds a missing image."),
    ),
    _passing(
        "bad-reply",
        tr("The model's reply could not be used."),
        tr("It was empty, cut off, not well formed, or stopped by the provider's filter."),
        tr("Send your message again."),
    ),
    _passing(
        "prompt-needed",
        tr("This model does not go on from the end of its own reply."),
        tr("The request ended with the model's reply, and not with a message from you."),
        tr("Type any message, such as “continue”."),
    ),
    _passing(
        "web-token-missing",
        tr("The page was opened without DSH's token. Nothing is broken."),
        tr("A bookmark, a tunnel or a proxy left out the end of the address."),
        tr("Open the whole address that `dsh web` printed. Through a tunnel, change only its host and port."),
    ),
    _passing(
        "port-in-use",
        tr("DSH cannot listen on its port."),
        tr("Another DSH is running, perhaps in the tray, or the system has reserved the port."),
        tr("Use or quit that DSH, or start this one with another `--port`."),
    ),
    REFUSED_ONCE,
)

DEVELOPER_ROLE = _in_every_turn(
    "developer-role",
    tr("The provider refuses the way in which DSH sends its instructions."),
    tr("For a model with reasoning levels, DSH sends them with the role `developer`, which many relays do not know."),
    tr("Give the provider `compat: {{supportsDeveloperRole: false}}`. `dsh-triage repair ID` does that."),
    Fix.REPAIR,
)
EFFORT_UNSUPPORTED = _in_every_turn(
    "effort-unsupported",
    tr("The model does not offer the reasoning level that is chosen."),
    tr("The level was chosen for another model, or the provider knows no levels."),
    tr("Choose the model again in the session, with another level or none. `dsh-triage repair ID` does that."),
    Fix.REPAIR,
)
SETTINGS = (
    DEVELOPER_ROLE,
    EFFORT_UNSUPPORTED,
    _in_every_turn(
        "model-unknown",
        tr("The provider does not know this model, or its address is wrong."),
        tr("The model was renamed or retired, or the base URL has a part too many or too few, such as `/v1`."),
        tr("Choose another model, or correct its name and the base URL in the provider's settings."),
    ),
    _in_every_turn(
        "route-setting",
        tr("The provider refuses one of the settings that DSH sends it."),
        tr("A parameter or a header that it does not take, or one that it needs. The error names it."),
        tr("`dsh-triage repair ID` knows the usual ones. Else change it in the provider's settings."),
    ),
    _in_every_turn(
        "gateway-refuses",
        tr("The provider does not serve this program, this release of it, or this region."),
        tr("A plan that is meant for another program, a filter on DSH's own instructions, or a rule on location."),
        tr("Choose another provider or plan. If the error asks for a newer DSH, upgrade it."),
    ),
)

TOO_MANY_TOOLS = _in_every_turn(
    "too-many-tools",
    tr("Your plugins bring more tools than the provider takes."),
    tr("Every tool of every plugin and MCP server is sent with each request."),
    tr("Switch off plugins or MCP servers that you do not need, or choose another provider."),
)
TOOL_SCHEMA = _in_every_turn(
    "tool-schema",
    tr("A plugin describes one of its tools in a way that the provider refuses."),
    tr("The tool's parameters are no valid JSON Schema, or its name is not allowed or is used twice."),
    tr("Update that plugin or switch it off. `dsh-triage repair ID --rehearse` finds it."),
    Fix.REPAIR_WITH_LOSS,
)
PLUGIN_FAILS_TURN = _in_every_turn(
    "plugin-fails-turn",
    tr("The turn failed inside DSH, most likely in a plugin."),
    tr("The plugin was made for another release of DSH, or is packaged wrongly."),
    tr("Update that plugin or switch it off. `dsh-triage repair ID --rehearse` finds it."),
    Fix.REHEARSAL,
)
PLUGINS = (TOO_MANY_TOOLS, TOOL_SCHEMA, PLUGIN_FAILS_TURN)

KINDS = (*PASSING, *SETTINGS, *PLUGINS)
