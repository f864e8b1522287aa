// Gives a session another turn, with no new prompt.
import { setTimeout as sleep } from 'node:timers/promises'
import { explain, warn } from './features.mjs'
import { endsInReply, takenUpAt, worksForGoal } from './leftovers.mjs'
import { load, readSession } from './loading.mjs'
import { isEmpty, isOurSubmit, isPrompt, submitId, userMessage } from './standing.mjs'
import { loadWords, say } from './words.mjs'

const NOTHING = [{ type: 'text', text: '' }]
const MAX_DEPTH = 32
/** DSH runs a turn for a message from this source, and stores its own context in its place. */
const UNSTORED = { kind: 'runtime-context' }
const NOTE = '[Note from dsh-triage: you were cut off here. Go on from where you stopped, and do not repeat yourself.]'

/** @type {(ctx: DSH.Context, setup: Triage.Setup) => void} */
export function addContinueCommand(ctx, setup) {
  ctx.commands.register({
    name: 'continue',
    description: 'Continue the last turn without adding a message / 不添加消息，继续上一轮',
    async handler({ agent }) {
      await loadWords(setup)
      const refusal = await continueSession(ctx, agent.id)
      return refusal ? { kind: 'error', text: refusal } : { kind: 'success' }
    },
  })
}

/**
 * For the user's Continue. Gives the reason if there is nothing to do.
 * @type {(ctx: DSH.Context, id: string) => Promise<string | undefined>}
 */
export async function continueSession(ctx, id) {
  const session = await readSession(ctx, id)
  if (ctx.agents.get(id)?.status === 'running') return say('continue.running')
  const fallen = await fallenWith(ctx, session)
  if (!session.isUnfinished && !fallen.length) return say('continue.nothing')
  await together(ctx, async () => {
    if (!session.isUnfinished) {
      for (const child of fallen) await wake(ctx, child, 'continue')
      return
    }
    await wake(ctx, session, 'continue')
    for (const child of fallen) await wake(ctx, child, 'continue').catch(leaveOut(child.id))
  })
}

/** @type {(id: string) => (error: unknown) => void} */
const leaveOut = (id) => (error) => warn(`cannot continue the sub-agent ${id}: ${explain(error)}`)

/**
 * The sub-agents that crashed while a session was waiting for them, parents first.
 * Once the user has gone on without one, it is left where it fell.
 * @type {(ctx: DSH.Context, session: Triage.Session, depth?: number) => Promise<Triage.Session[]>}
 */
export async function fallenWith(ctx, session, depth = 0) {
  /** @type {Triage.Session[]} */
  const fallen = []
  for (const id of depth < MAX_DEPTH ? session.awaited : []) {
    const child = ctx.agents.get(id)?.status === 'running' ? undefined : await readSession(ctx, id).catch(leaveOut(id))
    if (child?.parent !== session.id || child.endedAt < takenUpAt(session.events)) continue
    if (child.isUnfinished && child.ending === 'interrupted') fallen.push(child)
    fallen.push(...(await fallenWith(ctx, child, depth + 1)))
  }
  return fallen
}

/**
 * A sub-agent takes only messages from a user, so its empty one is made unstored as its step begins.
 * Many providers refuse a request that ends with the model's own reply, so then a note follows it.
 * @param {DSH.Context} ctx
 */
export function prepareEmptySubmits(ctx) {
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const messages = decision.messages.map((message) =>
      isOurSubmit(message) ? { ...message, source: sourceOf(agent, message.content, message.source) } : message,
    )
    // DSH's own Continue is an empty submit too, and may follow a reply that we kept.
    const isWordless = messages.some(({ content }) => isEmpty(content)) && !messages.some(isPrompt)
    if (isWordless && endsInReply(agent.session.deriveMessages())) messages.push(userMessage(NOTE, noteSource(agent)))
    return { ...decision, messages }
  })
}

/** @type {(agent: DSH.Agent) => DSH.Source} */
const noteSource = ({ session }) =>
  session.header.version >= 4 ? { kind: 'plugin:dsh-triage' } : { kind: 'plugin', plugin: 'dsh-triage' }

/**
 * Formats before V4 know no such source.
 * @type {(agent: DSH.Agent, content: DSH.Block[], otherwise: DSH.Source) => DSH.Source}
 */
const sourceOf = (agent, content, otherwise) =>
  isEmpty(content) && agent.session.header.version >= 4 ? UNSTORED : otherwise

/**
 * Gives `session` the empty submit. A sub-agent gets it through its parent, which is how it keeps its scope.
 * @type {(ctx: DSH.Context, session: Triage.Session, why: Triage.Why, depth?: number) => Promise<void>}
 */
export async function wake(ctx, session, why, depth = 0) {
  const live = ctx.agents.get(session.id)
  if (live?.status === 'running') return
  const content = session.unread.length ? session.unread : NOTHING
  if (!session.parent) {
    const agent = live ?? (await load(ctx, session))
    // A turn takes the first queued message. That must not be a follow-up, which waits until this work is done.
    if (agent.inbox?.nextTurn.length)
      agent.inbox.prepend('next-turn', userMessage('', sourceOf(agent, NOTHING, { kind: 'user' }), submitId(why)))
    agent.steer({ id: submitId(why), role: 'user', content, source: sourceOf(agent, content, { kind: 'user' }) })
    if (why !== 'resume' && worksForGoal(session.events)) resumeGoal(ctx, agent)
    return
  }
  const subagents = ctx.get('subagents')
  if (!subagents) throw new Error('this profile has no sub-agents')
  if (!ctx.agents.get(session.parent)) {
    if (depth > MAX_DEPTH) throw new Error('its line of parents has no end')
    const parent = await readSession(ctx, session.parent)
    await (parent.parent ? wake(ctx, parent, why, depth + 1) : load(ctx, parent))
  }
  const address = { parentSessionId: session.parent, childSessionId: session.id, requestId: submitId(why) }
  await subagents.prompt({ ...address, mode: 'continuable', delivery: 'steer', content }, new AbortController().signal)
}

/**
 * A restart or a failure makes DSH stop working on a goal. One that the user paused stays paused.
 * @type {(ctx: DSH.Context, agent: DSH.Agent) => void}
 */
function resumeGoal(ctx, agent) {
  const goals = ctx.get('goals')
  const goal = goals?.get(agent)
  if (goal?.phase === 'active' && goal.activation === 'disarmed' && goal.roundsStarted < goal.maxGoalRounds)
    goals?.resume(agent, { id: goal.id, revision: goal.revision })
}

/**
 * Runs `work` while the agents that it wakes wait, so that no parent is done before its sub-agents are back.
 * @type {(ctx: DSH.Context, work: () => Promise<void>) => Promise<void>}
 */
export async function together(ctx, work) {
  const busy = new Set(ctx.agents.list().filter((agent) => agent.status === 'running'))
  /** @type {PromiseWithResolvers<void>} */
  const gate = Promise.withResolvers()
  const stopWaiting = ctx.on('agent/pre-step', async ({ agent }, next) => {
    if (!busy.has(agent)) await gate.promise
    return next()
  })
  try {
    await work()
  } finally {
    gate.resolve()
    stopWaiting()
  }
}

/** @type {(ctx: DSH.Context, agent: DSH.Agent) => Promise<void>} */
export async function untilAtRest(ctx, agent) {
  while (true) {
    await agent.whenIdle()
    const { seq } = agent.session
    const waiting = ctx.get('subagents')?.waitForChildren?.(agent)
    // DSH 0.1.5 cannot wait for sub-agents, but it unloads each one when it is done.
    const wasBusy = await (waiting ?? sleep(100, hasLiveChild(ctx, agent)))
    if (!wasBusy && agent.status === 'idle' && seq === agent.session.seq) return
  }
}

/** @type {(ctx: DSH.Context, agent: DSH.Agent) => boolean} */
export const hasLiveChild = (ctx, agent) =>
  ctx.agents.list().some(({ session: { header } }) => header.origin === 'subagent' && header.parentSession === agent.id)
