// Records what runs, and at the next start restores what was running.
import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { together, untilAtRest, wake } from './continuing.mjs'
import { explain, oneLine, untilStarted, warn } from './features.mjs'
import { ledgerOf, reduce } from './ledger.mjs'
import { readSession } from './loading.mjs'
import { sharedFile } from './shared-file.mjs'
import { endingOf } from './standing.mjs'

const MAX_CRASHES = 3

/** @typedef {{id: string, ok: boolean, error?: string}} Result */
/** @typedef {{session?: Triage.Session, error?: unknown}} Reading */

/** @type {(ids: unknown) => boolean} */
const areIds = (ids) => Array.isArray(ids) && ids.every((id) => typeof id === 'string')

/** The ledger, and the files that carry it from one start to the next. */
class Books {
  /** @param {string} home */
  constructor(home) {
    this.home = home
    this.state = sharedFile(
      join(home, 'resume-state.json'),
      /** @returns {{updatedAt: number, running: string[], subagents?: string[]}} */
      () => ({ updatedAt: 0, running: [], subagents: [] }),
      ({ running, subagents }) => areIds(running) && areIds(subagents ?? []),
      (message) => this.log(message),
    )
    // A restored turn counts as a crash until it has ended, or DSH has exited in good order.
    this.crashes = sharedFile(
      join(home, 'triage', 'resume-attempts.json'),
      /** @returns {{unfinished: string[]}} */
      () => ({ unfinished: [] }),
      ({ unfinished }) => areIds(unfinished),
      (message) => this.log(message),
    )
    const { running, subagents } = this.state.read()
    this.ledger = ledgerOf(running, subagents ?? [])
  }

  /** @param {string} message */
  log(message) {
    try {
      const line = `${new Date().toISOString()} [dsh-triage] ${oneLine(message)}\n`
      appendFileSync(join(this.home, 'resume-state.log'), line, { mode: 0o600 })
    } catch (error) {
      warn(`${message} (${explain(error)})`)
    }
  }

  /** @param {import('./ledger.mjs').Action} action */
  tell(action) {
    const [ledger, orders] = reduce(this.ledger, action)
    this.ledger = ledger
    for (const order of orders) this.carryOut(order)
  }

  /** @param {import('./ledger.mjs').Order} order */
  carryOut(order) {
    const { id } = order
    if (order.type === 'keep') {
      this.log(`could not restore ${id}, and will try again at the next start: ${explain(order.error)}`)
    } else {
      this.state.change((value) => {
        value.subagents ??= []
        if (order.type === 'record') {
          const ids = order.isSubagent ? value.subagents : value.running
          if (!ids.includes(id)) ids.push(id)
        } else {
          value.running = value.running.filter((other) => other !== id)
          value.subagents = value.subagents.filter((other) => other !== id)
        }
      })
    }
    if (order.type !== 'record') this.pardon(id)
  }

  /** @param {string} id */
  pardon(id) {
    this.crashes.change((value) => {
      value.unfinished = value.unfinished.filter((other) => other !== id)
    })
  }

  /** @param {string} id */
  crashesOf(id) {
    return this.crashes.read().unfinished.filter((other) => other === id).length
  }

  waiting() {
    return [...this.ledger.keys()].filter((id) => this.ledger.get(id)?.phase === 'waiting')
  }
}

/**
 * Gives the function that retries the sub-agents.
 * @type {(ctx: DSH.Context, home: string, delayMs: number) => () => Promise<{restored: Result[], remaining: string[]}>}
 */
export function autoResume(ctx, home, delayMs) {
  const books = new Books(home)
  // It may be switched on, or reloaded, in the middle of a turn.
  for (const { id, status, session } of ctx.agents.list()) {
    if (status === 'running') books.tell({ type: 'running', id, header: session.header })
  }
  ctx.on('session/event', ({ id, header }, event) => {
    books.tell({ type: 'event', id, header, event })
    if (event.type === 'turn/end' && endingOf(event.data.reason)) restoredSubagents.delete(id)
  })
  ctx.on('tools/pre-execute', (exec, next) => {
    if (exec.name === 'interrupt_agent') books.tell({ type: 'told-to-stop', id: String(exec.arguments?.agent_id) })
    return next()
  })
  ctx.effect(() => {
    if (!isStarting(ctx)) return () => {}
    const start = async () => {
      await untilStarted(ctx)
      await restore(ctx, books, books.waiting(), { isolate: true })
    }
    const timer = setTimeout(() => start().catch((error) => books.log(`restoring stopped: ${explain(error)}`)), delayMs)
    return () => clearTimeout(timer)
  })
  const waitingSubagents = () => books.waiting().filter((id) => books.ledger.get(id)?.isSubagent)
  return async () => ({
    restored: await restore(ctx, books, waitingSubagents(), { isolate: false }),
    remaining: waitingSubagents(),
  })
}

/**
 * DSH also loads a plugin when it is installed or its config changes, and neither may spend anything.
 * @param {DSH.Context} ctx
 */
function isStarting(ctx) {
  let isReady = false
  const stopListening = ctx.get('appReady')?.onReady(() => {
    isReady = true
  })
  if (!stopListening) warn('turned off restoring: this DSH does not say whether it is starting')
  stopListening?.()
  return Boolean(stopListening) && !isReady
}

/**
 * Those that have not fallen short since, each with its top-level session.
 * @type {Map<string, {root: string, time: number}>}
 */
const restoredSubagents = new Map()

/** @type {(root: string) => number} */
export const subagentRestoredAt = (root) =>
  [...restoredSubagents.values()].findLast((restored) => restored.root === root)?.time ?? 0

/**
 * Family by family, parents first.
 * @type {(ctx: DSH.Context, books: Books, ids: string[], options: {isolate: boolean}) => Promise<Result[]>}
 */
async function restore(ctx, books, ids, { isolate }) {
  /** @type {Map<string, Reading>} */
  const readings = new Map()
  for (const id of ids) {
    try {
      readings.set(id, { session: await readSession(ctx, id) })
    } catch (error) {
      readings.set(id, { error })
    }
  }
  /** @type {(id: string, line?: string[]) => string[]} */
  function lineOf(id, line = []) {
    const parent = readings.get(id)?.session?.parent
    return parent && !line.includes(parent) ? lineOf(parent, [id, ...line]) : [id, ...line]
  }
  const parentsFirst = ids.toSorted((a, b) => lineOf(a).length - lineOf(b).length)
  /** @type {Result[]} */
  const results = []
  for (const [root, family] of Map.groupBy(parentsFirst, (id) => lineOf(id)[0])) {
    const isLastChance = family.some((id) => books.crashesOf(id) === MAX_CRASHES - 1)
    await together(ctx, async () => {
      for (const id of family) {
        if (!books.waiting().includes(id)) continue
        results.push(await restoreOne(ctx, books, id, readings.get(id) ?? {}))
        if (id !== root && books.ledger.get(id)?.phase === 'waking')
          restoredSubagents.set(id, { root, time: Date.now() })
      }
    })
    // It runs alone, so that the sessions after it are not given up on for its fault.
    const agent = ctx.agents.get(root)
    if (isolate && isLastChance && agent) await untilAtRest(ctx, agent)
  }
  return results
}

/** @type {Map<string, Books>} */
const restoredHere = new Map()
process.once('exit', (status) => {
  if (status === 0 || status === 130) for (const [id, books] of restoredHere) books.pardon(id)
})

/** @type {(ctx: DSH.Context, books: Books, id: string, reading: Reading) => Promise<Result>} */
async function restoreOne(ctx, books, id, { session, error }) {
  try {
    if (!session) throw error
    const { kind, reason } = session.endReason ?? {}
    if (kind === 'completed' || kind === 'max-tokens' || reason?.kind === 'user') {
      books.tell({ type: 'dropped', id })
      books.log(`${id} has ended since; nothing to restore`)
      return { id, ok: true }
    }
    if (books.crashesOf(id) >= MAX_CRASHES) {
      books.tell({ type: 'dropped', id })
      books.log(`giving up on ${id}: DSH crashed the last ${MAX_CRASHES} times that it was restored`)
      return { id, ok: false, error: 'it keeps crashing DSH' }
    }
    books.crashes.change((value) => value.unfinished.push(id))
    books.tell({ type: 'waking', id })
    await wake(ctx, session, 'restore')
    restoredHere.set(id, books)
    books.log(`restored ${id}`)
    return { id, ok: true }
  } catch (failure) {
    books.tell({ type: 'failed', id, error: failure })
    return { id, ok: false, error: explain(failure) }
  }
}
