"""Sessions that seem to be running, for as long as their locks are held."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_triage.demo.builder import LogBuilder
from dsh_triage.demo.store import demo_id
from dsh_triage.demo.tools import read, shell
from dsh_triage.system.locks import hold_locks


def ask_to_deploy(log: LogBuilder) -> None:
    log.start_turn("Deploy the shop to staging.")
    log.start_step()
    call = log.new_call("bash", {"description": "Deploy to staging", "command": "./deploy.sh staging"})
    log.reply("The deployment needs the network.", [call])
    log.start_call(call)
    log.add("approval/asked", {"id": "a1", "toolName": "bash", "callId": call.id, "reason": "Uses the network"})


def knock_on_the_database(log: LogBuilder) -> None:
    log.start_turn("Load the sample orders.")
    for _ in range(5):
        shell(log, "Load the orders", "python seed.py", "ConnectionRefusedError: port 5432", status=1)
    log.start_step()


def read_the_code(log: LogBuilder) -> None:
    log.start_turn("Document the cart.")
    read(log, "cart.py", "def total(items, discount=0): ...")
    log.start_step()


@contextmanager
def running_sessions(root: Path, *, now: float | None = None, projects: Path | None = None) -> Iterator[None]:
    """Adds them to a demonstration store that was built with the same arguments."""
    started = round(((time.time() if now is None else now) - 120) * 1000)
    folders = (projects or root.parent / "projects").resolve()
    directories = []
    for title, project, story in (
        ("Deploy to staging", "shop", ask_to_deploy),
        ("Load the sample orders", "orders-api", knock_on_the_database),
        ("Document the cart", "shop", read_the_code),
    ):
        log = LogBuilder(demo_id(title), str(folders / project), started)
        log.title(title)
        story(log)
        directories.append(log.write(root).parent)
    with hold_locks(directories):
        yield
