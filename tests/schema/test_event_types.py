import subprocess
import sys
from pathlib import Path

import pytest

from dsh_triage.log.old.payloads import PAYLOADS
from dsh_triage.schema import event_types
from dsh_triage.schema.event_types import RENAMED_IN_V3, types_in
from tests.query.samples import shop, store

_CHECK_WITH_A_NEW_TYPE = """
import sys, types
from pathlib import Path

table = sys.modules["dsh_triage.schema.event_types"] = types.ModuleType("event_types")
source = Path(sys.argv[1]).read_text(encoding="utf-8")
exec(source.replace("EVENT_TYPES = {", "EVENT_TYPES = {'acme/note': EventType(),"), table.__dict__)

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import generation_at

print(*(analyse(generation_at(Path(path))).verdict for path in sys.argv[2:]))
"""


@pytest.mark.parametrize("version", [0, 1, 2])
def test_the_table_has_the_types_of_each_closed_format(version):
    assert {RENAMED_IN_V3.get(kind, kind) for kind in PAYLOADS[version]} == types_in(version)


def test_a_new_event_type_is_legal_in_no_older_format(root: Path):
    log = shop()
    log.add("acme/note", {})
    current = store(root, log).path
    table, log.header["id"] = event_types.__file__, "old"
    command = [sys.executable, "-c", _CHECK_WITH_A_NEW_TYPE, table, current, store(root, log, 3).path]
    assert subprocess.run(command, capture_output=True, check=True).stdout.split() == [b"opens", b"refused"]
