// What a session's events say about going on with it. Nothing here touches DSH or the disk.
import { randomUUID } from 'node:crypto'

export const GUARD_SOURCE = 'dsh-triage-guard'
const MAX_ERROR_CHARACTERS = 300

/**
 * The id of a submit says why it was made. DSH logs it, so no event type of our own is needed.
 * @type {(why: Triage.Why) => string}
 */
export const submitId = (why) => `dsh-triage-${why}-${randomUUID()}`

/** @type {(message: DSH.Message, why?: Triage.Why) => boolean} */
export const isOurSubmit = ({ id, source }, why) => String(source.rpcId ?? id).startsWith(`dsh-triage-${why ?? ''}`)

/** @type {(content: DSH.Block[]) => boolean} */
export const isEmpty = (content) => content.every(({ type, text }) => type === 'text' && !text)

/**
 * How a turn fell short, or null if it did not.
 * @type {(reason: DSH.EndReason) => Triage.Ending | null}
 */
export function endingOf({ kind, reason }) {
  if (kind === 'aborted') return reason?.kind === 'disposed' ? 'interrupted' : 'stopped'
  if (kind === 'error' || kind === 'blocked') return 'failed'
  return kind === 'interrupted' || kind === 'max-tokens' ? kind : null
}

/** @type {Triage.Standing} */
export const UNTOUCHED = { revision: 0, ending: null, error: '', restored: false, nudge: '' }

/**
 * Gives the same object for an event that changes nothing, as DSH asks of a projection.
 * @type {(standing: Triage.Standing, event: DSH.Event) => Triage.Standing}
 */
export function standingAfter(standing, { type, seq, data }) {
  switch (type) {
    case 'turn/start':
      return { ...standing, revision: seq, ending: null, error: '' }
    case 'model/selection':
      return { ...standing, revision: seq }
    case 'turn/end': {
      // DSH's reader accepts a turn without a reason, and a projection that throws keeps the session from loading.
      const reason = data.reason ?? {}
      const error = String(reason.error?.message ?? '').slice(0, MAX_ERROR_CHARACTERS)
      return { ...standing, ending: endingOf(reason), error: error.toWellFormed() }
    }
    case 'agent/inbox/spliced':
      return data.inserted.reduce(afterSubmit, standing)
    case 'user/message':
      return data.source.kind === GUARD_SOURCE ? { ...standing, nudge: String(data.source.summary) } : standing
    case 'session/end-seed':
      return data.inherited ? UNTOUCHED : standing
    default:
      return standing
  }
}

/**
 * A notice stays until the user next speaks.
 * @type {(standing: Triage.Standing, message: DSH.Message) => Triage.Standing}
 */
function afterSubmit(standing, message) {
  if (isOurSubmit(message, 'restore')) return { ...standing, restored: true }
  const isFromUser = message.source.kind === 'user' || isOurSubmit(message)
  return isFromUser && (standing.restored || standing.nudge) ? { ...standing, restored: false, nudge: '' } : standing
}

/**
 * What the last turn took from the inbox and was cut off before it stored. The model has never seen it.
 * @type {(events: readonly DSH.Event[]) => DSH.Block[]}
 */
export function unreadPrompt(events) {
  /** @type {Record<string, DSH.Message[]>} */
  const inbox = { 'next-turn': [], 'next-step': [] }
  /** @type {DSH.Message[]} */
  let taken = []
  for (const { type, data } of events) {
    if (type === 'turn/start' || type === 'user/message' || data?.reason?.kind === 'blocked') taken = []
    if (type !== 'agent/inbox/spliced') continue
    const removed = inbox[data.target].splice(data.start, data.removedCount ?? 0, ...data.inserted)
    if (!data.outcome) taken.push(...removed)
    // What is put back, as when the guard's card stops a turn, is read by the next turn anyway.
    for (const back of data.inserted) taken = taken.filter(({ id }) => id !== back.id)
  }
  const prompts = taken.filter(({ source, content }) => source.kind === 'user' && !isEmpty(content))
  return prompts.flatMap(({ content }) => content)
}
