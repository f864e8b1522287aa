"""`python -m dsh_triage` is `dsh-triage`."""

from dsh_triage.cli.start import main

if __name__ == "__main__":
    raise SystemExit(main())
