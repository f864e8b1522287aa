// Does in a rehearsed DSH what its web UI would: lists a session, opens it and takes one turn. It reports to a file.
import { randomUUID } from 'node:crypto'
import { renameSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import './guard.cjs'

export const name = 'triage-rehearsal'

/** DSH judges its rows only after they have settled, and a plugin may throw from a timer. */
const SETTLING_MS = 700
const STAND_IN = 'deepseek-official'

/**
 * @param {any} ctx
 * @param {{ report: string, cwd: string, session?: string, standIn: boolean, onlyStart: boolean }} config
 */
export function apply(ctx, config) {
  const { signal } = new AbortController()
  const state = { stage: 'start', error: '', isOver: false, isNewSession: false, isStandIn: false }
  let id = config.session ?? ''
  let isEnding = false
  ctx.effect(() => () => {
    isEnding = true
  })

  function report(/** @type {Partial<typeof state>} */ news) {
    if (isEnding) return
    writeFileSync(`${config.report}.tmp`, JSON.stringify(Object.assign(state, news)))
    renameSync(`${config.report}.tmp`, config.report)
  }

  function service(/** @type {string} */ name) {
    const found = ctx.get(name)
    if (!found) throw new Error(`active Service "${name}" is unavailable`)
    return found
  }

  async function resolved() {
    const { agent, error } = await service('sessionController').resolveAgent(id)
    if (error) throw error
    return agent
  }

  async function create() {
    const workspace = await service('workspaceRegistry').create(config.cwd)
    id = (await service('sessionController').create({ workspaceId: workspace.id })).sessionId
    report({ isNewSession: true })
  }

  async function open() {
    const { items } = await service('sessionController').list({}, signal)
    if (!items.some((/** @type {any} */ item) => item.sessionId === id)) throw new Error('the session is not listed')
    const view = await service('sessionQuery').observeSession(id, { signal, projectionMode: 'all' })
    view[Symbol.dispose]()
    // The runtime on PyPI cannot save an older log in its own format, which is no fault of the home.
    await resolved().catch((error) => (String(error.message).includes('worker.cjs') ? create() : Promise.reject(error)))
  }

  /** @returns {Promise<string>} why the turn did not complete, if it did not */
  async function turn() {
    const agent = await resolved()
    const { promise: ended, resolve } = Promise.withResolvers()
    const listen = (/** @type {any} */ session, /** @type {any} */ event) => {
      if (session.id === id && event.type === 'turn/end' && event.data.reason.kind !== 'interrupted')
        resolve(event.data.reason)
    }
    const stop = ctx.on('session/event', listen, { global: true })
    const content = [{ type: 'text', text: 'This is a rehearsal. Answer with one word.' }]
    await service('sessionController').prompt(
      { sessionId: id, requestId: randomUUID(), mode: 'queue', content },
      signal,
    )
    const { kind, error } = await ended
    stop()
    if (kind === 'completed') return ''
    await agent.whenIdle()
    return error ? `${error.code}: ${error.message}` : `the turn ended as ${kind}`
  }

  async function selectStandIn() {
    const [model] = await service('llm').listModels(STAND_IN)
    await service('sessionController').selectModel({ sessionId: id, provider: STAND_IN, model: model.id })
    report({ isStandIn: true })
  }

  async function rehearse() {
    await service('loader').await()
    await sleep(SETTLING_MS)
    for (const name of ['workspaceRegistry', 'sessionController']) service(name)
    if (config.onlyStart) return
    report({ stage: 'open' })
    await (id ? open() : create())
    report({ stage: 'turn' })
    if (config.standIn) await selectStandIn()
    const error = await turn()
    if (error) throw new Error(error)
    await sleep(SETTLING_MS)
  }

  // Not awaited: the loader would wait for this row, and this row for the loader.
  rehearse().then(
    () => report({ isOver: true }),
    (error) => report({ isOver: true, error: String(error?.message ?? error) || 'error' }),
  )
}
