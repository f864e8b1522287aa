// Reads a session through DSH, and loads its agent.
import { existsSync } from 'node:fs'
import { awaitedSubagents, unreadPrompt } from './leftovers.mjs'
import { endingOf } from './standing.mjs'

/** Newer releases throw on `ctx.root`. */
const ROOT = Symbol.for('cordis.root')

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
  const boundary = events.findLast(({ type }) => type === 'turn/start' || type === 'turn/end')
  const endReason = boundary?.data.reason
  const ending = boundary?.type === 'turn/start' ? 'interrupted' : endingOf(endReason ?? {})
  const unread = unreadPrompt(events)
  const chosen = events.findLast(({ type }) => type === 'model/selection' || type === 'request/header')?.data
  const moves = [last('workspace-root/change')?.cwd, last('working-directory/change')?.cwd]
  return {
    id: header.id,
    events,
    directories: [...moves, header.cwd].filter(Boolean),
    parent: header.origin === 'subagent' ? header.parentSession : undefined,
    preset: last('agent-preset/selected')?.agentPreset ?? header.agentPreset,
    request: last('request/header')?.header,
    route: chosen?.header?.config ?? chosen,
    awaited: awaitedSubagents(ownEvents),
    endReason,
    ending,
    endedAt: boundary?.time ?? 0,
    unread,
    isUnfinished: ending !== null && (unread.length > 0 || last('user/message') !== undefined),
  }
}

/** @type {(ctx: DSH.Context, session: Triage.Session) => Promise<DSH.Agent>} */
export async function load(ctx, { id, directories, preset, request, route }) {
  // DSH would take this, or an unknown model, for a failed turn, and write it into the log.
  if (directories.length && !directories.some(existsSync)) throw new Error(`its directory ${directories[0]} is gone`)
  const selection = route ?? ctx.get('agentDefaultModel')?.currentSelection()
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
  const root = Reflect.get(ctx, ROOT) ?? ctx.root
  const presets = ctx.get('agentPresets')
  if (preset && !presets && request) keepToKnownTools(root, id, request)
  /** @param {DSH.Context} agentCtx */
  const setup = async (agentCtx) => void (await presets?.mount(agentCtx, (await presets.resolve(preset)).id))
  return (await root.agents.resume({ resumeSessionId: id, agentOptions, setup })).agent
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
