// What the page says above the composer about how a session was left. It is put in words here, in the page's language.
import { fallenWith } from './continuing.mjs'
import { oneLine } from './features.mjs'
import { repliesSetAside } from './kept.mjs'
import { cutOffCalls, droppedPrompts } from './leftovers.mjs'
import { readSession } from './loading.mjs'
import { subagentRestoredAt } from './restoring.mjs'
import { isOurSubmit, isPrompt } from './standing.mjs'
import { say } from './words.mjs'

const CALLS_SHOWN = 5
const LINE_CHARACTERS = 200

/** @type {(ctx: DSH.Context, home: string, id: string) => Promise<Triage.Situation>} */
export async function situationOf(ctx, home, id) {
  const session = await readSession(ctx, id)
  const { events } = session
  const isRunning = ctx.agents.get(id)?.status === 'running'
  const fellShort = !isRunning && session.ending !== null
  const turn = events.findLast(({ type }) => type === 'turn/start')?.data.turn
  return {
    calls: fellShort ? cutOffCalls(events).slice(0, CALLS_SHOWN).map(callInWords) : [],
    hasFallenSubagents: !isRunning && (await fallenWith(ctx, session)).length > 0,
    notices: [
      ...(fellShort ? [] : restoreNotices(session)),
      ...droppedPrompts(events).map(({ id, content }) => ({
        id,
        tone: 'warning',
        title: say('dropped'),
        detail: start(content.map(({ text }) => text ?? '').join(' ')),
        canQueue: true,
      })),
      ...repliesSetAside(home, id, turn).map(({ path, text }) => ({
        id: path,
        tone: 'warning',
        title: say('setAside'),
        detail: path,
        whole: text,
      })),
    ],
  }
}

/**
 * It starts no turn: DSH shows the message in its own queue, where it can be edited or removed.
 * @type {(ctx: DSH.Context, id: string, messageId: string) => void}
 */
export function queueAgain(ctx, id, messageId) {
  const agent = ctx.agents.get(id)
  const message = droppedPrompts(agent?.session.snapshotEvents() ?? []).find((one) => one.id === messageId)
  if (!agent || !message) throw new Error(say('dropped.gone'))
  agent.inbox.append('next-turn', message)
}

/**
 * Such a notice stays until the user next speaks.
 * @type {(session: Triage.Session) => Triage.Notice[]}
 */
function restoreNotices({ id, events }) {
  /** @param {DSH.Message} message */
  const isSubmit = (message) => isPrompt(message) || isOurSubmit(message)
  const last = events.findLast(({ type, data }) => type === 'agent/inbox/spliced' && data.inserted.some(isSubmit))
  const submit = last?.data.inserted.findLast(isSubmit)
  if (submit && isOurSubmit(submit, 'restore')) return [{ id: submit.id, tone: 'success', title: say('restored') }]
  const time = subagentRestoredAt(id)
  return time > (last?.time ?? 0) ? [{ id: `${id} ${time}`, tone: 'success', title: say('restored.subagent') }] : []
}

/** @type {(call: ReturnType<typeof cutOffCalls>[number]) => {label: string, text: string}} */
function callInWords({ name, arguments: given, hasStarted }) {
  const json = typeof given === 'string' ? given : JSON.stringify(given)
  let text = `${name} ${json}`
  try {
    const { command } = JSON.parse(json)
    if (typeof command === 'string') text = command
  } catch {
    // A model may send arguments that are not JSON.
  }
  return { label: say(hasStarted ? 'call.started' : 'call.neverRan'), text: start(text) }
}

/** @type {(text: string) => string} */
const start = (text) =>
  oneLine(text.length > LINE_CHARACTERS ? `${text.slice(0, LINE_CHARACTERS).toWellFormed()}…` : text)
