// Examines and mends a session for the page. The judging and the writing are Python's: see cli/web_repair.py.
import { hasLiveChild } from './continuing.mjs'
import { explain, oneLine, warn } from './features.mjs'
import { readSession } from './loading.mjs'
import { foldPartialReply } from './partial.mjs'
import { runPython, storeFlags } from './python.mjs'
import { pageLanguage, say } from './words.mjs'

const ERROR_CHARACTERS = 600

/** @type {(setup: Triage.Setup, id: string, flags: string[], signal?: AbortSignal) => Promise<any>} */
async function ask(setup, id, flags, signal) {
  const words = ['dsh_triage.cli.web_repair', ...storeFlags(setup), ...flags, `--session=${id}`]
  return JSON.parse(await runPython(setup, words, { signal, language: pageLanguage() }))
}

/**
 * What this DSH makes of the session, which counts for more than Python's rules do.
 * @type {(ctx: DSH.Context, id: string) => Promise<string[]>}
 */
async function verdictFlags(ctx, id) {
  const agent = ctx.agents.get(id)
  if (!agent) {
    try {
      const handle = await ctx.sessionPersistence.open(id, 'read')
      await handle.read().finally(() => handle.close())
      return ['--dsh-says=read']
    } catch (error) {
      return ['--dsh-says=refused', `--dsh-error=${oneLine(explain(error)).slice(0, ERROR_CHARACTERS)}`]
    }
  }
  await ctx.sessions.flush(agent.session)
  // Python sees only the home, and this DSH may have its preset or provider from `--patch`.
  const { route: config } = await readSession(ctx, id)
  const [route] = await Promise.allSettled([config && ctx.get('llm')?.resolveCallConfig(config)])
  const disproved = route.status === 'fulfilled' ? ['preset-gone', 'provider-gone'] : ['preset-gone']
  return ['--dsh-says=opens', ...disproved.map((code) => `--disproved=${code}`)]
}

/**
 * Writes nothing of its own. `hasFailed` says whether the page could not show the session, or its last turn failed.
 * @type {(ctx: DSH.Context, setup: Triage.Setup, id: string, hasFailed: boolean, signal?: AbortSignal) => Promise<Triage.Examination>}
 */
export async function examine(ctx, setup, id, hasFailed, signal) {
  const found = await ask(setup, id, [...(await verdictFlags(ctx, id)), ...(hasFailed ? [] : ['--works'])], signal)
  const agent = ctx.agents.get(id)
  return found.plan && agent && !releaseOf(agent) ? { ...found, needsDshStopped: true } : found
}

/** @type {(ctx: DSH.Context, setup: Triage.Setup, id: string, plan: string, quote: number) => Promise<{text: string}>} */
export const wholeQuote = async (ctx, setup, id, plan, quote) =>
  ask(setup, id, [...(await verdictFlags(ctx, id)), `--plan=${plan}`, `--quote=${quote}`])

/**
 * A repair, or its undo. Python plans again, and applies that only if it is what was shown.
 * @type {(ctx: DSH.Context, setup: Triage.Setup, id: string, what: string[]) => Promise<{error?: string, undo?: string}>}
 */
export async function change(ctx, setup, id, what) {
  const flags = [...(await verdictFlags(ctx, id)), ...what]
  if (ctx.agents.get(id)) {
    // A session is unloaded only for a change that will go ahead.
    await ask(setup, id, flags)
    await unload(ctx, id)
  }
  try {
    const receipt = await ask(setup, id, [...flags, '--apply'])
    await forgetProjections(ctx, id)
    await foldPartialReply(ctx, setup.home, id)
    return receipt
  } catch (error) {
    // Not thrown: the page has to load the session again either way.
    return { error: explain(error) }
  }
}

/**
 * Starts a fresh session that knows this one. DSH keeps its workspaces in memory, so it is told of the new session.
 * @type {(ctx: DSH.Context, setup: Triage.Setup, id: string) => Promise<{newSession: string, remarks: string}>}
 */
export async function handOver(ctx, setup, id) {
  const { newSession, cwd, remarks } = await ask(setup, id, [...(await verdictFlags(ctx, id)), '--handover', '--apply'])
  try {
    await (await ctx.get('workspaceRegistry')?.create(cwd))?.attachSession(newSession)
  } catch (error) {
    warn(`the new session ${newSession} is in no workspace: ${explain(error)}`)
  }
  // Loading it is what shows it in every tab's list.
  await ctx.get('sessionController')?.resolveAgent?.(newSession)
  return { newSession, remarks }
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
