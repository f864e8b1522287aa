"""Text for people is slow to make, so none is made for a row that has no problem."""

import pytest

from dsh_triage import language
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import generation_at
from tests.benchmarks.data import grow


@pytest.mark.parametrize("form", [{}, {"version": 3}, {"version": 0}, {"version": 0, "packed": True}])
def test_a_longer_log_makes_no_more_text(tmp_path, monkeypatch, form):
    short, long = (generation_at(grow(tmp_path, f"of-{events}", events, **form)) for events in (1, 2000))
    analyse(short)
    made = []
    monkeypatch.setattr(language, "_filled", lambda template, *_: made.append(template) or template)
    assert analyse(short).passes
    for_the_short_one = len(made)
    assert analyse(long).passes
    assert len(made) == 2 * for_the_short_one
