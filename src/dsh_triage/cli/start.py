"""The `dsh-triage` program: chooses the language before anything that holds text is imported."""

from dsh_triage.cli.loading import loading

with loading():
    import argparse
    import gc
    import gettext
    import os
    import sys
    from collections.abc import Sequence
    from contextlib import suppress

    from dsh_triage.errors import TriageError
    from dsh_triage.language import DOMAIN, LOCALE_FOLDER, VARIABLE, language_for
    from dsh_triage.settings import load_settings
    from dsh_triage.system.user_language import system_language


def chosen_language(words: Sequence[str]) -> str:
    """JSON is for programs, so it is always English."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--lang")
    # The command itself says what is wrong with its flags or with the settings.
    with suppress(argparse.ArgumentError, TriageError):
        args, _ = parser.parse_known_args(words)
        if wanted := "en" if args.json else args.lang or os.environ.get(VARIABLE) or load_settings().lang:
            return language_for(wanted)
    return language_for(system_language())


def main() -> int:
    os.environ[VARIABLE] = chosen = chosen_language(sys.argv[1:])
    # argparse translates its own words by LANGUAGE, from the default domain. With C it looks for no file.
    os.environ["LANGUAGE"] = "C" if chosen == "en" else chosen
    gettext.bindtextdomain(DOMAIN, LOCALE_FOLDER)
    gettext.textdomain(DOMAIN)
    from dsh_triage.cli import main as program

    gc.set_threshold(20_000)  # Rows and analyses hold no cycles, and searching them for some takes time.
    status = program.main()
    gc.freeze()  # Else Python looks through everything for garbage as it exits.
    return status
