// What a session's events say was left half done. Nothing here touches DSH or the disk.
import { isEmpty, isPrompt } from './standing.mjs'

const CUT_SHORT_CODES = ['TOOL_OUTCOME_UNKNOWN', 'ABORTED']
/** What DSH logs between emptying the inbox at a shutdown and loading the session again. */
const CLOSERS = ['assistant/message', 'assistant/attempt', 'approval/decided', 'tool/result', 'step/end', 'turn/end']

/**
 * Each event, with the messages that it takes out of the inbox.
 * @type {(events: readonly DSH.Event[]) => Generator<DSH.Event & {removed: DSH.Message[]}>}
 */
function* withRemoved(events) {
  /** @type {Record<string, DSH.Message[]>} */
  const inbox = { 'next-turn': [], 'next-step': [] }
  for (const event of events) {
    const { target, start, removedCount = 0, inserted } = event.data ?? {}
    const isSplice = event.type === 'agent/inbox/spliced'
    yield { ...event, removed: isSplice ? inbox[target].splice(start, removedCount, ...inserted) : [] }
  }
}

/** @type {(messages: DSH.Message[], others: DSH.Message[]) => DSH.Message[]} */
const without = (messages, others) => messages.filter(({ id }) => others.every((other) => other.id !== id))

/**
 * What the last turn took from the inbox and was cut off before it stored. The model has never seen it.
 * @type {(events: readonly DSH.Event[]) => DSH.Block[]}
 */
export function unreadPrompt(events) {
  /** @type {DSH.Message[]} */
  let taken = []
  for (const { type, data, removed } of withRemoved(events)) {
    if (type === 'turn/start' || type === 'user/message' || data?.reason?.kind === 'blocked') taken = []
    // What is put back, as when the guard's card stops a turn, is read by the next turn anyway.
    if (type === 'agent/inbox/spliced') taken = without(data.outcome ? taken : [...taken, ...removed], data.inserted)
  }
  return taken.filter(isPrompt).flatMap(({ content }) => content)
}

/**
 * The queued prompts that DSH threw away as it shut down, until the user has sent another.
 * It logs that just as it logs a user's removal, which differs only in that DSH goes on working.
 * @type {(events: readonly DSH.Event[]) => DSH.Message[]}
 */
export function droppedPrompts(events) {
  /** @type {DSH.Message[][]} */
  let [lately, dropped] = [[], []]
  for (const { type, data, removed } of withRemoved(events)) {
    if (type === 'agent/inbox/spliced') {
      const isNew = without(data.inserted, dropped).some(isPrompt)
      dropped = isNew ? [] : without(dropped, data.inserted)
      lately = data.outcome && !data.inserted.length ? [...lately, ...removed.filter(isPrompt)] : []
    } else if (type === 'session/end-seed') {
      ;[lately, dropped] = [[], data.inherited ? [] : [...dropped, ...lately]]
    } else if (!CLOSERS.includes(type) || data.reason?.kind === 'completed') {
      lately = []
    }
  }
  return dropped
}

/**
 * The calls of the last step that have no outcome. One that was waiting for approval never ran.
 * @type {(events: readonly DSH.Event[]) => {name: string, arguments: unknown, hasStarted: boolean}[]}
 */
export function cutOffCalls(events) {
  const calls = new Map()
  const asked = new Map()
  const start = events.findLastIndex(({ type }) => type === 'step/start' || type === 'turn/start')
  for (const { type, data } of events.slice(start + 1)) {
    if (type === 'tool/call' || type === 'tool/ptc-dispatch-start') {
      calls.set(data.subCallId ?? data.callId, data)
    } else if (type === 'tool/result' || type === 'tool/ptc-dispatch') {
      const id = data.subCallId ?? data.message?.source?.callId
      // A shutdown cancels the question, and answers the call with an error.
      if (!CUT_SHORT_CODES.includes(data.error?.code) && ![...asked.values()].includes(id)) calls.delete(id)
    } else if (type === 'approval/asked') {
      asked.set(data.id, data.callId)
    } else if (type === 'approval/decided' && data.outcome !== 'cancelled') {
      asked.delete(data.id)
    }
  }
  const waiting = new Set(asked.values())
  return [...calls].map(([id, call]) => ({ name: call.name, arguments: call.arguments, hasStarted: !waiting.has(id) }))
}

/**
 * The sub-agents that can be continued, and whose end this session has not heard of.
 * @type {(events: readonly DSH.Event[]) => string[]}
 */
export function awaitedSubagents(events) {
  /** @type {Map<string, boolean>} */
  const children = new Map()
  for (const { type, data } of events) {
    if (type === 'subagent/catalog' && data.mode === 'continuable') {
      children.set(data.childId, true)
    } else if (type === 'user/message' && data.source.kind === 'subagent-settled') {
      if (children.has(data.source.senderSessionId)) children.set(data.source.senderSessionId, false)
    } else if (data?.name === 'send_message') {
      // Newer releases also address a sub-agent by a name.
      for (const id of children.keys()) children.set(id, true)
    }
  }
  return [...children.keys()].filter((id) => children.get(id))
}

/**
 * When DSH last loaded the session and the user then sent a prompt, or 0.
 * @type {(events: readonly DSH.Event[]) => number}
 */
export function takenUpAt(events) {
  const prompt = events.findLastIndex(({ type, data }) => type === 'user/message' && isPrompt(data))
  return events.findLast(({ type }, index) => index < prompt && type === 'session/end-seed')?.time ?? 0
}

/**
 * Whether the last thing that set the session to work was its goal.
 * @type {(events: readonly DSH.Event[]) => boolean}
 */
export function worksForGoal(events) {
  /** @param {DSH.Event} event */
  const isGoal = ({ type, data }) => type === 'goal/change' || (type === 'user/message' && data.source.kind === 'goal')
  const goal = events.findLastIndex(isGoal)
  // A goal outlives the user's prompts, but not a restart.
  const load = events.findIndex(({ type }, index) => index > goal && type === 'session/end-seed')
  const later = load < 0 ? [] : events.slice(load)
  return goal >= 0 && !later.some(({ type, data }) => type === 'user/message' && isPrompt(data))
}

/** @type {(messages: readonly DSH.Message[]) => boolean} */
export const endsInReply = (messages) =>
  messages.findLast(({ role, content }) => role !== 'system' && role !== 'developer' && !isEmpty(content))?.role ===
  'assistant'
