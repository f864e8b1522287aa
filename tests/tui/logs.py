"""Logs whose folder exists, so that nothing blocks them."""

import tempfile
from functools import partial

from tests.harness import logs

LogBuilder = partial(logs.LogBuilder, cwd=tempfile.gettempdir())
