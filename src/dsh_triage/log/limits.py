"""How much one log may ask of us. Past a limit it is reported as not fully judged."""

MAX_LINE_BYTES = 64 * 2**20
MAX_NESTING = 1024  # orjson's own limit
MAX_DECODED_BYTES = 4 * 2**30
MAX_LINES = 20_000_000
MAX_UNREADABLE_ROWS = 100_000
MAX_FINDINGS_PER_RULE = 1000
MAX_ZIP_ENTRIES = 50_000
