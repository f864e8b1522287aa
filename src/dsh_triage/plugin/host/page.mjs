// What client.js gets from DSH's process. DSH lets a request through to these routes only with its login.
import { existsSync, readFileSync } from 'node:fs'
import { continueSession, fallenWith } from './continuing.mjs'
import { explain, feature, warn } from './features.mjs'
import { loopNotices } from './guard.mjs'
import { keepLostTurns } from './kept.mjs'
import { readSession } from './loading.mjs'
import { queueAgain, situationOf } from './notices.mjs'
import { NoPython, runPython, storeFlags } from './python.mjs'
import { change, examine, handOver, wholeQuote } from './repairing.mjs'
import { endingOf, standingAfter, UNTOUCHED } from './standing.mjs'
import { loadWords, say, speak, WORDS } from './words.mjs'

/** @type {(ctx: DSH.Context, setup: Triage.Setup) => void} */
export function servePage(ctx, setup) {
  const hasPage = () => Boolean(ctx.get('webServer'))
  feature(ctx, 'the bar above the composer', ['sessionProjections'], publishStanding, hasPage)
  feature(ctx, 'listing new sessions at once', ['sessionProjectionCache'], listAtOnce, hasPage)
  feature(ctx, 'keeping lost turns', ['sessionProjectionCache'], (ctx) => keepLostTurns(ctx, setup.home), hasPage)
  feature(ctx, 'its part of the web UI', ['connection'], (ctx) => addRoutes(ctx, setup), hasPage)
}

/** @param {DSH.Context} ctx */
function publishStanding(ctx) {
  const schema = { parse: (/** @type {unknown} */ value) => value }
  return ctx.sessionProjections.register({
    key: 'dshTriage',
    stateVersion: 2,
    stateSchema: schema,
    init: () => UNTOUCHED,
    apply: standingAfter,
    wire: { viewSchema: schema, view: (standing) => standing },
  })
}

/**
 * DSH saves what its list shows only every few seconds. A new session that is cut off sooner would stay hidden.
 * @param {DSH.Context} ctx
 */
function listAtOnce(ctx) {
  ctx.on('session/event', (session, { type }) => {
    // If this fails, so does DSH's own next try, which it reports.
    if (type === 'session/title') ctx.sessionProjectionCache.write(session).catch(() => {})
  })
}

/** @type {(ctx: DSH.Context, setup: Triage.Setup) => void} */
function addRoutes(ctx, setup) {
  const style = readFileSync(new URL('../client.css', import.meta.url), 'utf8')
  const interrupted = interruptedSessions(ctx, setup)
  /** @type {Record<string, (body: Record<string, unknown>, signal: AbortSignal) => unknown>} */
  const routes = {
    assets: () => ({ words: WORDS, style }),
    language: () => {},
    situation: (body) => situationOf(ctx, setup.home, idIn(body)),
    loops: (body) => ({ notices: loopNotices(idIn(body)), isGuarded: setup.isGuarded }),
    queue: (body) => queueAgain(ctx, idIn(body), String(body.messageId)),
    interrupted: async () => ({ ids: await interrupted() }),
    continue: async (body) => ({ refusal: await continueSession(ctx, idIn(body)) }),
    examine: (body, signal) => examine(ctx, setup, idIn(body), body.hasFailed !== false, signal),
    quote: (body) => wholeQuote(ctx, setup, idIn(body), String(body.plan), Number(body.quote)),
    repair: (body) =>
      change(ctx, setup, idIn(body), [`--plan=${body.plan}`, ...(body.allowLoss === true ? ['--allow-loss'] : [])]),
    handover: (body) => handOver(ctx, setup, idIn(body)),
    undo: (body) => change(ctx, setup, idIn(body), [`--undo=${body.undo}`]),
  }
  for (const [name, answer] of Object.entries(routes)) {
    ctx.connection.fetch.register({
      path: `/api/dsh-triage/${name}`,
      methods: ['POST'],
      requestBody: 'buffered',
      async fetch(request) {
        try {
          await loadWords(setup)
          const body = await request.json()
          if (typeof body.language === 'string') speak(body.language)
          return Response.json((await answer(body, request.signal)) ?? {})
        } catch (error) {
          return Response.json({ error: error instanceof NoPython ? say('noPython') : explain(error) }, { status: 400 })
        }
      },
    })
  }
}

/** @type {(body: Record<string, unknown>) => string} */
function idIn({ sessionId }) {
  if (typeof sessionId !== 'string' || !sessionId) throw new Error('sessionId must be the id of a session')
  return sessionId
}

/**
 * DSH knows how a session ended only once it has loaded it. So the store is read once, and followed from then on.
 * @type {(ctx: DSH.Context, setup: Triage.Setup) => () => Promise<string[]>}
 */
function interruptedSessions(ctx, setup) {
  /** @type {Map<string, boolean>} */
  const since = new Map()
  ctx.on('session/event', ({ id, header }, { type, data }) => {
    if (type === 'turn/start') since.set(id, false)
    if (type === 'turn/start' && header.origin === 'subagent') since.set(header.parentSession ?? id, false)
    if (type === 'turn/end') since.set(id, endingOf(data.reason) === 'interrupted')
  })
  /** @type {() => Promise<string[]>} */
  async function readStore() {
    if (!existsSync(setup.root)) return []
    try {
      const words = ['dsh_triage', 'interrupted', '--json', ...storeFlags(setup)]
      /** @type {{sessions: {sessionId: string, parentSession?: string}[]}} */
      const { sessions } = JSON.parse(await runPython(setup, words, { worstStatus: 2 }))
      const ids = new Set(sessions.map(({ sessionId }) => sessionId))
      for (const id of new Set(sessions.map(({ parentSession }) => parentSession))) {
        const parent = id && !ids.has(id) && (await readSession(ctx, id).catch(() => undefined))
        if (parent && (await fallenWith(ctx, parent)).length) ids.add(id)
      }
      return [...ids]
    } catch (error) {
      warn(`turned off the marks in the sidebar: ${explain(error)}`)
      return []
    }
  }
  /** @type {Promise<string[]> | undefined} */
  let stored
  return async () => {
    stored ??= readStore()
    return [...new Set([...(await stored), ...since.keys()])].filter((id) => since.get(id) ?? true)
  }
}
