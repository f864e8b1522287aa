// Decides which sessions are worth restoring. It is a pure reducer: restoring.mjs carries out its orders.

/**
 * @typedef {object} Entry
 * @property {boolean} isSubagent
 * @property {'waiting' | 'waking' | 'running'} phase A waking session has had no answer since it was restored.
 * @property {string} [stoppedBy] The parent in whose name it was stopped, perhaps by a shutdown.
 * @property {boolean} [toldToStop]
 *
 * @typedef {ReadonlyMap<string, Entry>} Ledger
 *
 * @typedef {{type: 'event', id: string, header: Pick<DSH.Header, 'origin' | 'parentSession'>, event: DSH.Event}
 *   | {type: 'running', id: string, header: Pick<DSH.Header, 'origin'>}
 *   | {type: 'waking' | 'dropped' | 'told-to-stop', id: string}
 *   | {type: 'failed', id: string, error: unknown}} Action
 *
 * @typedef {{type: 'record', id: string, isSubagent: boolean}
 *   | {type: 'forget', id: string}
 *   | {type: 'keep', id: string, error: unknown}} Order
 *
 * @typedef {[Ledger, Order[]]} Step
 */

/** @type {(running: string[], subagents: string[]) => Ledger} */
export function ledgerOf(running, subagents) {
  return new Map([...running, ...subagents].map((id) => [id, { isSubagent: subagents.includes(id), phase: 'waiting' }]))
}

/** @type {(ledger: Ledger, action: Action) => Step} */
export function reduce(ledger, action) {
  const { id } = action
  switch (action.type) {
    case 'event':
      return afterEvent(ledger, id, action.header, action.event)
    case 'running':
      return record(ledger, id, action.header, 'running')
    case 'waking':
      return [changed(ledger, id, { phase: 'waking' }), []]
    case 'told-to-stop':
      return [changed(ledger, id, { toldToStop: true }), []]
    case 'failed':
      return keep(ledger, id, action.error)
    case 'dropped':
      return forget(ledger, [id])
  }
}

/** @type {(ledger: Ledger, id: string, header: Pick<DSH.Header, 'origin' | 'parentSession'>, event: DSH.Event) => Step} */
function afterEvent(ledger, id, header, { type, data }) {
  const entry = ledger.get(id)
  const isWaking = entry?.phase === 'waking'
  if (type === 'turn/start') return record(ledger, id, header, isWaking ? 'waking' : 'running')
  if (type === 'assistant/message' && isWaking) return [changed(ledger, id, { phase: 'running' }), []]
  if (type === 'step/start') return forget(ledger, stoppedBy(ledger, id))
  if (type !== 'turn/end') return [ledger, []]

  const cause = data.reason.reason?.kind
  // A shutdown also stops sub-agents in their parent's name. Unasked, it was meant only if the parent goes on.
  if (cause === 'parent' && !entry?.toldToStop) return [changed(ledger, id, { stoppedBy: header.parentSession }), []]
  // As when the network is not up yet.
  if (data.reason.kind === 'error' && isWaking) return keep(ledger, id, data.reason.error)
  return cause === 'disposed' ? [ledger, []] : forget(ledger, [id])
}

/** @type {(ledger: Ledger, id: string, header: Pick<DSH.Header, 'origin'>, phase: Entry['phase']) => Step} */
function record(ledger, id, { origin }, phase) {
  const isSubagent = origin === 'subagent'
  return [new Map(ledger).set(id, { isSubagent, phase }), [{ type: 'record', id, isSubagent }]]
}

/** @type {(ledger: Ledger, id: string, change: Partial<Entry>) => Ledger} */
function changed(ledger, id, change) {
  const entry = ledger.get(id)
  return entry ? new Map(ledger).set(id, { ...entry, ...change }) : ledger
}

/** @type {(ledger: Ledger, id: string, error: unknown) => Step} */
const keep = (ledger, id, error) => [changed(ledger, id, { phase: 'waiting' }), [{ type: 'keep', id, error }]]

/** @type {(ledger: Ledger, parent: string) => string[]} */
const stoppedBy = (ledger, parent) => [...ledger.keys()].filter((id) => ledger.get(id)?.stoppedBy === parent)

/** @type {(ledger: Ledger, ids: string[]) => Step} */
function forget(ledger, ids) {
  const gone = new Set(ids)
  for (const id of gone) for (const child of stoppedBy(ledger, id)) gone.add(child)
  return [new Map([...ledger].filter(([id]) => !gone.has(id))), [...gone].map((id) => ({ type: 'forget', id }))]
}
