"""The names that programs may rely on. `docs/reference/python.md` lists the attributes that are promised with them."""

from dsh_triage.analysis.check import CheckReport, check_selection
from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.diagnosis import Diagnosis, diagnose, merge_suggestions
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.state import State, Status, survey
from dsh_triage.changes.importing import plan_import
from dsh_triage.changes.move import plan_move, plan_project_move
from dsh_triage.changes.quarantine import apply_quarantine, plan_quarantines
from dsh_triage.changes.transfer import apply_transfer
from dsh_triage.changes.undo import apply_undo, plan_undo
from dsh_triage.detours.remedies import Remedy
from dsh_triage.detours.signal import Signal
from dsh_triage.errors import TriageError
from dsh_triage.log.findings import Verdict
from dsh_triage.operations.resume.launcher import Launcher
from dsh_triage.operations.resume.plan import plan_resume
from dsh_triage.operations.resume.run import apply_resume
from dsh_triage.problem import Problem
from dsh_triage.query.explain import explain
from dsh_triage.query.grep import grep
from dsh_triage.query.search import Search
from dsh_triage.query.sessions import SessionRow, list_rows
from dsh_triage.query.spending import UsageReport, usage_of
from dsh_triage.repair.plan import apply_repair
from dsh_triage.repair.planner import plan_repairs
from dsh_triage.reports.export import Form, export_file, export_redacted_root
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.settings import Thresholds, load_settings
from dsh_triage.store.home import find_store
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection, select
from dsh_triage.text import safe_text

Finding = Blocker = Problem

__all__ = [
    "DSH_RELEASE",
    "Analysis",
    "Blocker",
    "CheckReport",
    "Checked",
    "Diagnosis",
    "Finding",
    "Form",
    "Launcher",
    "Problem",
    "Remedy",
    "Search",
    "Selection",
    "Session",
    "SessionRow",
    "Signal",
    "State",
    "Status",
    "Thresholds",
    "TriageError",
    "UsageReport",
    "Verdict",
    "apply_quarantine",
    "apply_repair",
    "apply_resume",
    "apply_transfer",
    "apply_undo",
    "check_selection",
    "diagnose",
    "explain",
    "export_file",
    "export_redacted_root",
    "find_store",
    "grep",
    "list_rows",
    "load_settings",
    "merge_suggestions",
    "plan_import",
    "plan_move",
    "plan_project_move",
    "plan_quarantines",
    "plan_repairs",
    "plan_resume",
    "plan_undo",
    "safe_text",
    "select",
    "survey",
    "usage_of",
]
