"""The jobs behind fork, rewind, delete and clean. Their imports wait until they run."""

from dsh_triage.render.styles import Block
from dsh_triage.reports.offer import Offer
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session


def fork(store: Store, session: Session, turn: int | None) -> Offer:
    from dsh_triage.operations.fork import plan_fork
    from dsh_triage.reports.going_back import fork_offer

    return fork_offer(plan_fork(store, session, turn))


def rewind(store: Store, session: Session, turn: int | None = None, seq: int | None = None) -> Offer:
    from dsh_triage.operations.rewind import plan_rewind
    from dsh_triage.reports.going_back import rewind_offer

    return rewind_offer(plan_rewind(store, session, turn=turn, seq=seq), verbose=True)


def delete(store: Store, session: Session, for_good: bool = False) -> Offer:
    from dsh_triage.operations.cleanup.delete import plan_delete
    from dsh_triage.reports.cleanup import delete_offer

    return delete_offer(plan_delete(store, session, for_good=for_good))


def disk_use(store: Store, width: int) -> list[Block]:
    from dsh_triage.operations.cleanup import disk_use as measuring
    from dsh_triage.reports.cleanup import disk_use_blocks

    return disk_use_blocks(measuring.disk_use(store), width)


def clean(store: Store, generations: bool, backups: bool) -> tuple[Offer, bool, bool]:
    """With whether old generations, and whether backups, could go too."""
    from dsh_triage.operations.cleanup.clean import Kind, plan_clean
    from dsh_triage.reports.cleanup import clean_offer

    plan = plan_clean(store, generations=generations, backups_days=0 if backups else None)
    more = {heap.kind for heap in plan.on_request}
    return clean_offer(plan, names_flags=False), Kind.GENERATIONS in more, Kind.BACKUPS in more
