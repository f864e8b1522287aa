"""`session-doctor`: the check under the name, flags and output of dsh-session-doctor. It writes nothing at all."""

import argparse
from collections.abc import Sequence

from dsh_triage.cli.loading import loading

with loading():
    from dsh_triage.commands.check import add_report_flags, checked, exit_status
    from dsh_triage.commands.shared import common
    from dsh_triage.dsh.choice import using_dsh
    from dsh_triage.reports.check_json import check_json
    from dsh_triage.reports.session_doctor import doctor_text, is_accepted
    from dsh_triage.schema.formats import DSH_RELEASE
    from dsh_triage.system.places import default_home, dsh_home


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="session-doctor",
        description=f"Report the session logs that DSH {DSH_RELEASE} refuses. Exit status 1 if there are any.",
    )
    common.add_store_flags(parser)
    add_report_flags(parser)
    args = parser.parse_args(argv)
    # Unlike our own commands, dsh-session-doctor falls back from a $DSH_HOME that has no sessions.
    if not (args.home or args.sessions_root):
        args.home = next((home for home in (dsh_home(), default_home()) if (home / "sessions").is_dir()), None)

    def run() -> int:
        with using_dsh(no_dsh=True):
            report = checked(args, common.selection_from(args), use_cache=False)
        if args.json:
            common.print_json(check_json(report))
        else:
            common.print_text(doctor_text(report))
        return exit_status(report, is_accepted(report))

    return common.run_guarded(run)


if __name__ == "__main__":
    raise SystemExit(main())
