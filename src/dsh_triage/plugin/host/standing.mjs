// How a session's last turn ended, and the messages that start another. Nothing here touches DSH or the disk.
import { randomUUID } from 'node:crypto'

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

/** @type {(message: DSH.Message) => boolean} */
export const isPrompt = ({ source, content }) => source.kind === 'user' && !isEmpty(content)

/** @type {(text: string, source: DSH.Source, id?: string) => DSH.Message} */
export const userMessage = (text, source, id = randomUUID()) => ({
  id,
  role: 'user',
  content: [{ type: 'text', text }],
  source,
})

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
export const UNTOUCHED = { revision: 0, ending: null, error: '' }

/**
 * Gives the same object for an event that changes nothing, as DSH asks of a projection.
 * @type {(standing: Triage.Standing, event: DSH.Event) => Triage.Standing}
 */
export function standingAfter(standing, { type, seq, data }) {
  if (type === 'turn/start') return { revision: seq, ending: null, error: '' }
  if (type === 'model/selection') return { ...standing, revision: seq }
  if (type !== 'turn/end') return standing
  // DSH's reader accepts a turn without a reason, and a projection that throws keeps the session from loading.
  const reason = data.reason ?? {}
  const error = String(reason.error?.message ?? '').slice(0, MAX_ERROR_CHARACTERS)
  return { ...standing, ending: endingOf(reason), error: error.toWellFormed() }
}
