// Examines and mends a session for the page. The judging and the writing are Python's: see cli/web_repair.py.
import { hasLiveChild } from './continuing.mjs'
import { explain } from './features.mjs'
import { foldPartialReply } from './partial.mjs'
import { runPython, storeFlags } from './python.mjs'
import { say } from './words.mjs'

/** @type {(setup: Triage.Setup, id: string, flags: string[], signal?: AbortSignal) => Promise<Triage.Examination>} */
async function ask(setup, id, flags, signal) {
  const words = ['dsh_triage.cli.web_repair', ...storeFlags(setup), ...flags, `--session=${id}`]
  return JSON.parse(await runPython(setup, words, { signal }))
}

/**
 * Writes nothing of its own.
 * @type {(ctx: DSH.Context, setup: Triage.Setup, id: string, signal?: AbortSignal) => Promise<Triage.Examination>}
 */
export async function examine(ctx, setup, id, signal) {
  const session = ctx.sessions.get(id)
  if (session) await ctx.sessions.flush(session)
  const examination = await ask(setup, id, [], signal)
  const agent = ctx.agents.get(id)
  if (!agent) return examination
  // Python sees only the home, and this DSH may have its preset or provider from `--patch`.
  const chosen = agent.session
    .snapshotEvents()
    .findLast(({ type }) => ['model/selection', 'request/header'].includes(type))
  const config = chosen?.data.header?.config ?? chosen?.data
  const [route] = await Promise.allSettled([config && ctx.get('llm')?.resolveCallConfig(config)])
  const disproved = route.status === 'fulfilled' ? ['preset-gone', 'provider-gone'] : ['preset-gone']
  return {
    ...examination,
    causes: examination.causes.filter(({ code }) => !disproved.includes(code)),
    needsDshStopped: examination.needsDshStopped || (Boolean(examination.plan) && !releaseOf(agent)),
  }
}

/**
 * Python plans again, and applies that only if it is the plan that was shown.
 * @type {(ctx: DSH.Context, setup: Triage.Setup, id: string, plan: string, allowLoss: boolean) => Promise<{error?: string}>}
 */
export async function repair(ctx, setup, id, plan, allowLoss) {
  const flags = [`--plan=${plan}`, ...(allowLoss ? ['--allow-loss'] : [])]
  if (ctx.agents.get(id)) {
    // A session is unloaded only for a repair that will go ahead.
    await ask(setup, id, flags)
    await unload(ctx, id)
  }
  try {
    await ask(setup, id, [...flags, '--apply'])
    await forgetProjections(ctx, id)
    await foldPartialReply(ctx, setup.home, id)
    return {}
  } catch (error) {
    // Not thrown: the page has to load the session again either way.
    return { error: explain(error) }
  }
}

/**
 * DSH would fold the mended log on from what it remembers of the old one. Python has reset the copy on disk.
 * @type {(ctx: DSH.Context, id: string) => Promise<void>}
 */
async function forgetProjections(ctx, id) {
  const table = ctx.get('sessionProjectionCache')?.table
  const record = table?.get(id)
  if (!table || !record) return
  const shownInList = Object.entries(record.rows).filter(([key]) => key === 'title' || key === 'sessionListMetadata')
  await table.put(id, {
    ...record,
    rows: Object.fromEntries(shownInList.map(([key, row]) => [key, { ...row, seq: -1 }])),
  })
}

/**
 * DSH holds a session's lock and its events for as long as it is loaded.
 * @type {(ctx: DSH.Context, id: string) => Promise<void>}
 */
async function unload(ctx, id) {
  const agent = ctx.agents.get(id)
  if (!agent) return
  const hasQueuedPrompt = [...agent.inbox.nextTurn, ...agent.inbox.nextStep].some(
    ({ source }) => source.kind === 'user',
  )
  if (agent.status !== 'idle' || hasLiveChild(ctx, agent) || hasQueuedPrompt) throw new Error(say('repair.busy'))
  await releaseOf(agent)?.()
}

/**
 * The web profile throws away the handle that unloads an agent, but the agent loop keeps an effect that does the same.
 * That is no API. Without it, the page gives the command to run once DSH is stopped.
 * @type {(agent: DSH.Agent) => DSH.Disposer | undefined}
 */
function releaseOf(agent) {
  const effects = [...(agent.ctx.fiber?.parent?.fiber?._disposables ?? [])]
  return effects.find((effect) => Reflect.get(effect, EFFECT)?.label === `agentLoop.scope(${agent.id})`)
}

const EFFECT = Symbol.for('cordis.effect')
