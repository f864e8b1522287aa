// dsh-triage inside DeepSeek Harness: the doctor tools, /continue, and restoring sessions that were cut off.
// It imports nothing from DSH, so it needs no build and no package manager.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import * as fs from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'dsh-triage'
export const inject = ['agents', 'llm', 'sessionPersistence', 'tools']

const DEFAULT_PYTHON = undefined // `plugin install` fills this in
const MAX_REPORT_CHARACTERS = 16_000
const MAX_CRASHES = 3
const WIND_DOWN_MS = 5000
const FORMAT_VERSION = 1
const NOTHING = [{ type: 'text', text: '' }]

export function apply(ctx, config = {}) {
  if (config.job) return void runJob(ctx, config.job)
  const home = ctx.get('profileContext')?.home ?? resolve(process.env.DSH_HOME?.trim() || join(homedir(), '.dsh'))
  // A DSH that `dsh-triage resume` started must continue what the plan showed, and no more.
  const restores = config.enabled === true && !process.env.DSH_TRIAGE_NO_AUTO_RESUME
  const retry = restores ? autoResume(ctx, home, config.restoreDelayMs ?? 2000) : () => ({ restored: [], remaining: [] })
  addDoctors(ctx, home, config)
  addTool(ctx, 'resume_interrupted_subagents', 'Try again to restore the sub-agents that could not be restored when DSH started.', {}, retry)
  ctx.inject(['commands'], ({ commands }) => {
    commands.register({
      name: 'continue',
      description: 'Continue the last turn without adding a message',
      handler({ agent }) {
        if (agent.status !== 'idle') return { kind: 'error', text: 'This session is already running.' }
        if (!agent.session.requestHeader()) return { kind: 'error', text: 'There is nothing to continue yet.' }
        submit(agent, NOTHING)
        return { kind: 'success' }
      },
    })
  })
}

// The doctors

function addTool(ctx, name, description, properties, execute) {
  const render = (_, value) => [{ type: 'text', text: value.report ?? JSON.stringify(value) }]
  const parameters = { type: 'object', properties, additionalProperties: false }
  ctx.tools.register({
    name, description, parameters, output: { schema: { type: 'object' }, render },
    execute: async (args, exec) => execute(args ?? {}, exec),
  })
}

function addDoctors(ctx, home, { python = DEFAULT_PYTHON, thresholds }) {
  const ownRoot = () => ctx.sessionPersistence.root ?? join(home, 'sessions')
  addTool(
    ctx, 'session_doctor', 'Check stored DSH session logs for damage that makes DSH refuse them. Read-only.',
    { sessionsRoot: { type: 'string', description: "A session root. Default: this DSH's own." } },
    ({ sessionsRoot }, exec) =>
      report(python, ['dsh_triage.cli.session_doctor', `--sessions-root=${sessionsRoot || ownRoot()}`], exec),
  )
  addTool(
    ctx, 'loop_doctor_diagnose', 'Find loops, repeated failures and other wasted work in a session, with suggestions. Read-only.',
    {
      sessionId: { type: 'string', description: 'Default: this session.' },
      fromTurn: { type: 'integer', description: 'The first turn to look at.' },
      toTurn: { type: 'integer', description: 'The last turn to look at.' },
    },
    async ({ sessionId, fromTurn, toTurn }, exec) => {
      const id = String(sessionId || exec.agent.session.id)
      // The command would also take a path, or a part of an id.
      if (!(await ctx.sessionPersistence.stat(id))) throw new Error(`unknown session ${JSON.stringify(id)}`)
      const flags = [
        ...(fromTurn == null && toTurn == null ? [] : [`--turns=${fromTurn ?? ''}..${toTurn ?? ''}`]),
        ...Object.entries(thresholds ?? {}).map(([key, value]) => `--threshold=${key}=${value}`),
      ]
      return report(python, ['dsh_triage', 'diagnose', '--no-cache', `--sessions-root=${ownRoot()}`, ...flags, '--', id], exec)
    },
  )
}

function report(python, words, { agent, signal }) {
  return new Promise((answer, fail) => {
    if (!python) throw new Error('the config of the dsh-triage plugin has no `python`; "dsh-triage plugin patch" prints it')
    const cwd = agent?.session.header.cwd
    // -P keeps modules in the workspace from being imported.
    const child = spawn(python, ['-P', '-X', 'utf8', '-m', ...words], { cwd, signal, stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true })
    const [output, errors] = [child.stdout, child.stderr].map(collectBounded)
    child.on('error', (error) =>
      fail(signal.aborted ? error : new Error(`cannot run dsh-triage (${error.message}); run "dsh-triage plugin install" again`)))
    child.on('close', (status) =>
      status !== null && status <= 1 && output() ? answer({ report: output() }) : fail(new Error(errors() || 'dsh-triage was stopped')))
  })
}

function collectBounded(stream) {
  let text = ''
  stream.setEncoding('utf8').on('data', (piece) => { if (text.length <= MAX_REPORT_CHARACTERS) text += piece })
  return () => text.length <= MAX_REPORT_CHARACTERS
    ? text.trimEnd()
    : `${text.slice(0, MAX_REPORT_CHARACTERS).toWellFormed()}\n… cut here; the dsh-triage command prints the rest`
}

// Continuing sessions

function submit(agent, content) {
  // Steering joins any queued prompt in one turn, where a follow-up would run a turn of its own after it.
  agent.steer({ id: randomUUID(), role: 'user', content, source: { kind: 'user' } })
}

/** What the last turn took from the inbox and was cut off before it stored. The model has never seen it. */
function unreadPrompt(events) {
  const inbox = { 'next-turn': [], 'next-step': [] }
  let taken = []
  for (const { type, data } of events) {
    if (type === 'turn/start' || type === 'user/message' || data?.reason?.kind === 'blocked') taken = []
    if (type !== 'agent/inbox/spliced') continue
    const removed = inbox[data.target].splice(data.start, data.removedCount ?? 0, ...data.inserted)
    if (!data.outcome) taken.push(...removed)
  }
  return taken.filter(({ source }) => source.kind === 'user').flatMap(({ content }) => content)
}

async function readSession(ctx, id) {
  const handle = await ctx.sessionPersistence.open(id, 'read')
  try {
    const { events } = await handle.read()
    const { header } = handle
    const last = (...types) => events.findLast((event) => types.includes(event.type))?.data
    return {
      id,
      cwd: header.cwd,
      parent: header.origin === 'subagent' ? header.parentSession : undefined,
      preset: last('agent-preset/selected')?.agentPreset ?? header.agentPreset,
      request: last('request/header')?.header,
      endReason: last('turn/start', 'turn/end')?.reason,
      unread: unreadPrompt(events.slice(handle.inheritedEventCount)),
    }
  } finally {
    await handle.close()
  }
}

async function load(ctx, { id, cwd, preset, request }) {
  // DSH would take either of these for a failed turn, and write it into the log.
  if (cwd && !fs.existsSync(cwd)) throw new Error(`its directory ${cwd} is gone`)
  const { provider, model, reasoningEffort, maxTokens } = request?.config ?? ctx.get('agentDefaultModel')?.currentSelection() ?? {}
  const agentOptions = { provider, model, ...(reasoningEffort && { reasoningEffort }) }
  if (maxTokens && !request?.adapterDefaults?.maxTokens) agentOptions.maxTokens = maxTokens
  await ctx.llm.resolveCallConfig(agentOptions)
  const presets = ctx.get('agentPresets')
  if (preset && !presets && request) keepToKnownTools(ctx, id, request)
  const setup = async (agentCtx) => { await presets?.mount(agentCtx, (await presets.resolve(preset)).id) }
  return (await ctx.agents.resume({ resumeSessionId: id, agentOptions, setup })).agent
}

/** Where its preset cannot be loaded, neither a session nor its sub-agents get a tool that they did not have. */
function keepToKnownTools(ctx, id, request) {
  const family = new Set([id])
  ctx.on('agent/created', ({ agent }) => {
    const { origin, parentSession } = agent.session.header
    if (origin === 'subagent' && family.has(parentSession)) family.add(agent.id)
    const had = ((agent.session.requestHeader() ?? request).tools ?? []).map((tool) => tool.name)
    // Behind run_code, the log does not list the tools.
    if (family.has(agent.id) && !had.includes('run_code')) agent.ctx.tools.restrict({ allow: had.filter((tool) => ctx.tools.get(tool)) })
  })
}

/** Gives `session` the empty submit. A sub-agent gets it through its parent, which is how it keeps its scope. */
async function wake(ctx, session, depth = 0) {
  const live = ctx.agents.get(session.id)
  if (live?.status === 'running') return
  const content = session.unread.length ? session.unread : NOTHING
  if (!session.parent) return submit(live ?? (await load(ctx, session)), content)
  if (!ctx.get('subagents')) throw new Error('this profile has no sub-agents')
  if (!ctx.agents.get(session.parent)) {
    if (depth > 32) throw new Error('its line of parents has no end')
    const parent = await readSession(ctx, session.parent)
    await (parent.parent ? wake(ctx, parent, depth + 1) : load(ctx, parent))
  }
  const address = { parentSessionId: session.parent, childSessionId: session.id, requestId: randomUUID() }
  await ctx.get('subagents').prompt({ ...address, mode: 'continuable', delivery: 'steer', content }, new AbortController().signal)
}

/** Runs `work` while the agents that it wakes wait, so that no parent is done before its sub-agents are back. */
async function together(ctx, work) {
  const busy = new Set(ctx.agents.list().filter((agent) => agent.status === 'running'))
  const gate = Promise.withResolvers()
  const stopWaiting = ctx.on('agent/pre-step', async ({ agent }, next) => {
    if (!busy.has(agent)) await gate.promise
    return next()
  })
  try {
    return await work()
  } finally {
    gate.resolve()
    stopWaiting()
  }
}

async function untilAtRest(ctx, agent) {
  for (let seq; seq !== agent.session.seq;) {
    await agent.whenIdle()
    seq = agent.session.seq
    const busy = await (ctx.get('subagents')?.waitForChildren?.(agent) ?? hasLiveChild(ctx, agent))
    if (busy || agent.status !== 'idle') seq = undefined
  }
}

/** DSH 0.1.5 cannot wait for sub-agents, but it unloads each one when it is done. */
async function hasLiveChild(ctx, agent) {
  const found = ctx.agents.list().some(({ session: { header } }) => header.origin === 'subagent' && header.parentSession === agent.id)
  await sleep(100)
  return found
}

const explain = (error) => (error?.cause ? `${error.message}: ${explain(error.cause)}` : String(error?.message ?? error))

/** For `dsh-triage resume`: continues one session and its sub-agents, and talks over the SDK's own pipes. */
async function runJob(ctx, { root, sessions }) {
  await ctx.get('loader')?.await()
  // On Ctrl+C or a hang-up DSH would exit before the turns have ended, so stopping is left to the command.
  for (const signal of ['SIGINT', 'SIGHUP']) process.removeAllListeners(signal).on(signal, () => {})
  const toldToStop = new Promise((stop) => process.stdin.on('data', (data) => data.includes('dsh-triage.stop') && stop()))
  const errors = {}
  await together(ctx, async () => {
    for (const id of sessions) await readSession(ctx, id).then((session) => wake(ctx, session)).catch((error) => { errors[id] = explain(error) })
  })
  const agent = ctx.agents.get(root)
  if (agent) {
    await Promise.race([untilAtRest(ctx, agent), toldToStop])
    await Promise.race([windDown(ctx, agent).catch((error) => { errors[root] = explain(error) }), sleep(WIND_DOWN_MS, null, { ref: false })])
  }
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', method: 'dsh-triage.done', params: { errors } })}\n`)
}

async function windDown(ctx, agent) {
  await ctx.get('subagents')?.drainDescendants?.([agent])
  agent.cancel({ kind: 'disposed' })
  await agent.whenIdle()
  await ctx.get('sessions').flush(agent.session)
}

// Restoring at start-up

/** A small JSON file that several DSH processes may share, so it is read again before each change. */
function sharedFile(path, blank, isSound, log) {
  function read() {
    try {
      const value = JSON.parse(fs.readFileSync(path, 'utf8').trim())
      if (value?.version === FORMAT_VERSION && isSound(value)) return value
      throw new SyntaxError(`not format version ${FORMAT_VERSION}`)
    } catch (error) {
      if (error instanceof SyntaxError) {
        const copy = `${path}.damaged-${Math.trunc(fs.statSync(path).mtimeMs)}`
        fs.copyFileSync(path, copy)
        log(`${path} is damaged (${error.message}); it is kept as ${copy}`)
      } else if (error.code !== 'ENOENT') throw error
      return { version: FORMAT_VERSION, ...blank() }
    }
  }
  function change(edit) {
    const value = read()
    const before = JSON.stringify(value)
    edit(value)
    if (JSON.stringify(value) === before) return
    const draft = `${path}.${process.pid}.tmp`
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    fs.writeFileSync(draft, JSON.stringify({ ...value, updatedAt: Date.now() }), { mode: 0o600, flush: true })
    fs.renameSync(draft, path)
  }
  // A full disk must not take DSH down with it.
  const guarded = (action) => (edit) => {
    try {
      return action(edit)
    } catch (error) {
      log(`cannot use ${path}: ${error.message}`)
      return blank()
    }
  }
  return { read: guarded(read), change: guarded(change) }
}

/** Records what runs, restores what was running, and returns the function that retries the sub-agents. */
function autoResume(ctx, home, delayMs) {
  function log(message) {
    try {
      const line = `${new Date().toISOString()} [${name}] ${message.replace(/\p{Cc}+/gu, ' ')}\n`
      fs.appendFileSync(join(home, 'resume-state.log'), line, { mode: 0o600 })
    } catch (error) {
      ctx.logger.warn(`${message} (${error.message})`)
    }
  }
  const areIds = (ids) => Array.isArray(ids) && ids.every((id) => typeof id === 'string')
  const state = sharedFile(
    join(home, 'resume-state.json'), () => ({ updatedAt: 0, running: [], subagents: [] }),
    (value) => areIds(value.running) && areIds((value.subagents ??= [])), log,
  )
  // A restored turn counts as a crash until it has ended, or DSH has exited in good order.
  const crashes = sharedFile(join(home, 'triage', 'resume-attempts.json'), () => ({ unfinished: [] }), (value) => areIds(value.unfinished), log)
  const pardon = (id) => crashes.change((value) => { value.unfinished = value.unfinished.filter((other) => other !== id) })
  const { running, subagents } = state.read()
  const waiting = new Map([...running.map((id) => [id, false]), ...subagents.map((id) => [id, true])])
  const restoredHere = new Set()
  const unanswered = new Set()
  const stoppedByParent = new Map()
  const toldToStop = new Set()

  function forget(id) {
    for (const ids of [waiting, unanswered, stoppedByParent, toldToStop]) ids.delete(id)
    state.change((value) => { for (const list of ['running', 'subagents']) value[list] = value[list].filter((other) => other !== id) })
    pardon(id)
    forgetStoppedBy(id)
  }
  function forgetStoppedBy(id) {
    for (const [child, parent] of stoppedByParent) if (parent === id) forget(child)
  }
  function keepForNextStart(id, error) {
    unanswered.delete(id)
    pardon(id)
    log(`could not restore ${id}, and will try again at the next start: ${explain(error)}`)
  }
  ctx.on('session/event', ({ id, header }, { type, data }) => {
    const isSubagent = header.origin === 'subagent'
    const cause = type === 'turn/end' ? data.reason.reason?.kind : undefined
    if (type === 'turn/start') {
      waiting.delete(id)
      stoppedByParent.delete(id)
      toldToStop.delete(id)
      const list = isSubagent ? 'subagents' : 'running'
      state.change((value) => { if (!value[list].includes(id)) value[list].push(id) })
    } else if (type === 'assistant/message') {
      unanswered.delete(id)
    } else if (cause === 'parent' && !toldToStop.has(id)) {
      // A shutdown also stops sub-agents in their parent's name. Unasked, it was meant only if the parent goes on.
      stoppedByParent.set(id, header.parentSession)
    } else if (type === 'step/start') {
      forgetStoppedBy(id)
    } else if (type === 'turn/end' && data.reason.kind === 'error' && unanswered.has(id)) {
      // As when the network is not up yet.
      waiting.set(id, isSubagent)
      keepForNextStart(id, data.reason.error)
    } else if (type === 'turn/end' && cause !== 'disposed') {
      forget(id)
    }
  })
  ctx.on('tools/pre-execute', (exec, next) => {
    if (exec.name === 'interrupt_agent') toldToStop.add(exec.arguments?.agent_id)
    return next()
  })
  process.once('exit', (status) => { if (status === 0 || status === 130) restoredHere.forEach(pardon) })

  const crashesOf = (id) => crashes.read().unfinished.filter((other) => other === id).length
  async function restoreOne({ id, session, error }) {
    try {
      if (error) throw error
      const { kind, reason } = session.endReason ?? {}
      if (kind === 'completed' || kind === 'max-tokens' || reason?.kind === 'user') {
        forget(id)
        log(`${id} has ended since; nothing to restore`)
        return { id, ok: true }
      }
      if (crashesOf(id) >= MAX_CRASHES) {
        forget(id)
        log(`giving up on ${id}: DSH crashed the last ${MAX_CRASHES} times that it was restored`)
        return { id, ok: false, error: 'it keeps crashing DSH' }
      }
      crashes.change((value) => value.unfinished.push(id))
      unanswered.add(id)
      await wake(ctx, session)
      waiting.delete(id)
      restoredHere.add(id)
      log(`restored ${id}`)
      return { id, ok: true }
    } catch (failure) {
      keepForNextStart(id, failure)
      return { id, ok: false, error: explain(failure) }
    }
  }

  async function restore(ids, { isolate }) {
    const found = new Map()
    for (const id of ids) found.set(id, await readSession(ctx, id).then((session) => ({ id, session }), (error) => ({ id, error })))
    const lineOf = (id, line = []) => {
      const parent = found.get(id)?.session?.parent
      return parent && !line.includes(parent) ? lineOf(parent, [id, ...line]) : [id, ...line]
    }
    const results = []
    for (const [root, family] of Map.groupBy(ids.toSorted((a, b) => lineOf(a).length - lineOf(b).length), (id) => lineOf(id)[0])) {
      const isLastChance = family.some((id) => crashesOf(id) === MAX_CRASHES - 1)
      await together(ctx, async () => { for (const id of family) if (waiting.has(id)) results.push(await restoreOne(found.get(id))) })
      // It runs alone, so that the sessions after it are not given up on for its fault.
      if (isolate && isLastChance && ctx.agents.get(root)) await untilAtRest(ctx, ctx.agents.get(root))
    }
    return results
  }

  ctx.effect(() => {
    const start = async () => {
      await ctx.get('loader')?.await()
      await restore([...waiting.keys()], { isolate: true })
    }
    const timer = setTimeout(() => start().catch((error) => log(`restoring stopped: ${explain(error)}`)), delayMs)
    return () => clearTimeout(timer)
  })
  const waitingSubagents = () => [...waiting.keys()].filter((id) => waiting.get(id))
  return async () => ({ restored: await restore(waitingSubagents(), { isolate: false }), remaining: waitingSubagents() })
}
