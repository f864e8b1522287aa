// Gives a session another turn, with no new words.
import { existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { explain, warn } from './features.mjs'
import { endingOf, isEmpty, isOurSubmit, submitId, unreadPrompt } from './standing.mjs'
import { say } from './words.mjs'

const NOTHING = [{ type: 'text', text: '' }]
const MAX_DEPTH = 32
/** DSH runs a turn for a message from this source, and stores its own context in its place. */
const UNSTORED = { kind: 'runtime-context' }

/** @param {DSH.Context} ctx */
export function addContinueCommand(ctx) {
  ctx.commands.register({
    name: 'continue',
    description: 'Continue the last turn without adding a message / 不添加消息，继续上一轮',
    async handler({ agent }) {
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
  if (!session.isUnfinished) return say('continue.nothing')
  const fallen = await fallenWith(ctx, session)
  await together(ctx, async () => {
    await wake(ctx, session, 'continue')
    for (const child of fallen) await wake(ctx, child, 'continue').catch(leaveOut(child.id))
  })
}

/** @type {(id: string) => (error: unknown) => void} */
const leaveOut = (id) => (error) => warn(`cannot continue the sub-agent ${id}: ${explain(error)}`)

/** @param {Triage.Session} session */
const hasCrashed = ({ endReason, isUnfinished }) => isUnfinished && (endReason?.kind ?? 'interrupted') === 'interrupted'

/**
 * The sub-agents of a crashed session that crashed too, parents first. It may be waiting for them.
 * @type {(ctx: DSH.Context, session: Triage.Session, depth?: number) => Promise<Triage.Session[]>}
 */
async function fallenWith(ctx, session, depth = 0) {
  /** @type {Triage.Session[]} */
  const fallen = []
  for (const id of hasCrashed(session) && depth < MAX_DEPTH ? session.delegated : []) {
    const child = await readSession(ctx, id).catch(leaveOut(id))
    if (child?.parent === session.id && hasCrashed(child))
      fallen.push(child, ...(await fallenWith(ctx, child, depth + 1)))
  }
  return fallen
}

/**
 * A sub-agent takes only messages from a user, so its empty one is made unstored as its step begins.
 * @param {DSH.Context} ctx
 */
export function hideEmptySubmits(ctx) {
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const messages = decision.messages.map((message) =>
      isOurSubmit(message) ? { ...message, source: sourceOf(agent, message.content, message.source) } : message,
    )
    return { ...decision, messages }
  })
}

/**
 * Formats before V4 know no such source.
 * @type {(agent: DSH.Agent, content: DSH.Block[], otherwise: DSH.Source) => DSH.Source}
 */
const sourceOf = (agent, content, otherwise) =>
  isEmpty(content) && agent.session.header.version >= 4 ? UNSTORED : otherwise

/** @type {(ctx: DSH.Context, id: string) => Promise<Triage.Session>} */
export async function readSession(ctx, id) {
  const live = ctx.sessions.get(id)
  if (live?.ownEvents) return summaryOf(live.header, live.snapshotEvents(), live.ownEvents())
  const handle = await ctx.sessionPersistence.open(id, 'read')
  try {
    const { events } = await handle.read()
    return summaryOf(handle.header, events, events.slice(handle.inheritedEventCount))
  } finally {
    await handle.close()
  }
}

/** @type {(header: DSH.Header, events: readonly DSH.Event[], ownEvents: readonly DSH.Event[]) => Triage.Session} */
function summaryOf(header, events, ownEvents) {
  /** @param {string} type */
  const last = (type) => events.findLast((event) => event.type === type)?.data
  const boundary = ownEvents.findLast(({ type }) => type === 'turn/start' || type === 'turn/end')
  const endReason = boundary?.data.reason
  const unread = unreadPrompt(ownEvents)
  const fellShort = boundary !== undefined && (!endReason || endingOf(endReason) !== null)
  return {
    id: header.id,
    directories: [last('working-directory/change')?.cwd, header.cwd].filter(Boolean),
    parent: header.origin === 'subagent' ? header.parentSession : undefined,
    preset: last('agent-preset/selected')?.agentPreset ?? header.agentPreset,
    request: last('request/header')?.header,
    delegated: ownEvents.flatMap(({ type, data }) =>
      type === 'subagent/catalog' && data.mode === 'continuable' ? [data.childId] : [],
    ),
    endReason,
    unread,
    isUnfinished: fellShort && (unread.length > 0 || last('user/message') !== undefined),
  }
}

/** @type {(ctx: DSH.Context, session: Triage.Session) => Promise<DSH.Agent>} */
async function load(ctx, { id, directories, preset, request }) {
  // DSH would take this, or an unknown model, for a failed turn, and write it into the log.
  if (directories.length && !directories.some(existsSync)) throw new Error(`its directory ${directories[0]} is gone`)
  const selection = request?.config ?? ctx.get('agentDefaultModel')?.currentSelection()
  const { provider, model, reasoningEffort, maxTokens } = selection ?? {}
  /** @type {DSH.CallConfig} */
  const agentOptions = { provider, model, ...(reasoningEffort && { reasoningEffort }) }
  if (maxTokens && !request?.adapterDefaults?.maxTokens) agentOptions.maxTokens = maxTokens
  await ctx.get('llm')?.resolveCallConfig(agentOptions)

  // An agent ends with the context that loaded it, and ours ends whenever its config changes.
  const controller = ctx.get('sessionController')
  if (controller?.resolveAgent) {
    const found = await controller.resolveAgent(id)
    if ('error' in found) throw found.error
    return found.agent
  }
  const presets = ctx.get('agentPresets')
  if (preset && !presets && request) keepToKnownTools(ctx.root, id, request)
  /** @param {DSH.Context} agentCtx */
  const setup = async (agentCtx) => void (await presets?.mount(agentCtx, (await presets.resolve(preset)).id))
  return (await ctx.root.agents.resume({ resumeSessionId: id, agentOptions, setup })).agent
}

/**
 * Where its preset cannot be loaded, neither a session nor its sub-agents get a tool that they did not have.
 * @type {(ctx: DSH.Context, id: string, request: DSH.RequestHeader) => void}
 */
function keepToKnownTools(ctx, id, request) {
  const family = new Set([id])
  ctx.on('agent/created', ({ agent }) => {
    const { origin, parentSession = '' } = agent.session.header
    if (origin === 'subagent' && family.has(parentSession)) family.add(agent.id)
    const had = ((agent.session.requestHeader() ?? request).tools ?? []).map((tool) => tool.name)
    // Behind run_code, the log does not list the tools.
    if (!family.has(agent.id) || had.includes('run_code')) return
    agent.ctx.tools.restrict({ allow: had.filter((tool) => ctx.tools.get(tool)) })
  })
}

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
    // Steering joins any queued prompt in one turn, where a follow-up would run a turn of its own after it.
    return agent.steer({ id: submitId(why), role: 'user', content, source: sourceOf(agent, content, { kind: 'user' }) })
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
