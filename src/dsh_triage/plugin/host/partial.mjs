// DSH stores a reply only when it is over. Until then it is kept here, and put into the log if DSH dies.
import { createHash, randomUUID } from 'node:crypto'
import * as fs from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { explain, warn } from './features.mjs'

const FORMAT_VERSION = 1
const KEPT_MS = 30 * 24 * 3600 * 1000
/** @type {Record<string, string | undefined>} */
const BLOCK_TYPES = { 'text-delta': 'text', 'reasoning-delta': 'reasoning' }

/**
 * @typedef {{version: number, sessionId: string, createdAt: number, turn: number, step: number, provider?: string, model?: string}} Head
 * @typedef {{head: Head, content: DSH.Block[]}} Checkpoint
 */

/** @type {(home: string) => string} */
const folderIn = (home) => join(home, 'triage', 'partial')

/** @type {(home: string, id: string) => string} */
export const checkpointPath = (home, id) =>
  join(folderIn(home), `${createHash('sha256').update(id).digest('hex').slice(0, 32)}.jsonl`)

/**
 * The turn only ever adds to a queue, so a slow or full disk costs it nothing.
 * @type {(ctx: DSH.Context, home: string) => void}
 */
export function keepPartialReplies(ctx, home) {
  /** @type {WeakMap<DSH.Session, Promise<unknown>>} */
  const queues = new WeakMap()
  /** @type {WeakMap<DSH.Session, {head: Head, unwritten: string, hasFile: boolean, hasFailed: boolean}>} */
  const replies = new WeakMap()
  let hasWarned = false

  /** @type {(session: DSH.Session, work: () => Promise<unknown>) => void} */
  function enqueue(session, work) {
    const done = (queues.get(session) ?? Promise.resolve()).then(work).catch((error) => {
      if (!hasWarned) warn(`cannot keep partial replies: ${explain(error)}`)
      hasWarned = true
    })
    queues.set(session, done)
  }

  /** @type {(session: DSH.Session, chunk: DSH.Chunk) => void} */
  function add(session, { type, index, text }) {
    const reply = replies.get(session)
    if (!reply || reply.hasFailed || !BLOCK_TYPES[type] || !text) return
    const isQueued = reply.unwritten !== ''
    reply.unwritten += `${JSON.stringify({ index, type: BLOCK_TYPES[type], text })}\n`
    if (isQueued) return
    enqueue(session, async () => {
      if (reply.hasFailed) return
      const [path, lines] = [checkpointPath(home, session.id), reply.unwritten]
      reply.unwritten = ''
      try {
        await (reply.hasFile ? fs.appendFile(path, lines, { mode: 0o600 }) : create(path, reply.head, lines))
        reply.hasFile = true
      } catch (error) {
        // Nothing may follow a gap: what is kept is always the start of the reply.
        reply.hasFailed = true
        throw error
      }
    })
  }

  ctx.on('agent/assistant-stream', ({ agent: { session }, frame }) => {
    if (frame.type === 'start') {
      const { provider, model } = session.requestHeader()?.config ?? {}
      const place = { sessionId: session.id, createdAt: session.header.createdAt, turn: frame.turn, step: frame.step }
      const head = { version: FORMAT_VERSION, ...place, provider, model }
      replies.set(session, { head, unwritten: '', hasFile: false, hasFailed: false })
    } else if (frame.type === 'chunk') {
      add(session, frame.chunk)
    } else if (frame.outcome.kind === 'committed') {
      replies.delete(session)
      // While the web profile shuts down, nothing is left to save the reply, and a flush gives false or fails.
      const saving = ctx.sessions.flush(session).catch(() => false)
      enqueue(session, async () => (await saving) && fs.rm(checkpointPath(home, session.id), { force: true }))
    }
  })
}

/** @type {(path: string, head: Head, lines: string) => Promise<void>} */
async function create(path, head, lines) {
  await fs.mkdir(dirname(path), { recursive: true, mode: 0o700 })
  await fs.writeFile(path, `${JSON.stringify(head)}\n${lines}`, { mode: 0o600 })
}

/**
 * Reads up to the first line that is not whole. Throws if there is no head of a version that we know.
 * @type {(text: string) => Checkpoint}
 */
export function parseCheckpoint(text) {
  const [first, ...lines] = text.trim().split('\n')
  const head = JSON.parse(first)
  if (head?.version !== FORMAT_VERSION) throw new Error(`it is not of format version ${FORMAT_VERSION}`)
  /** @type {Map<number, {type: string, text: string}>} */
  const blocks = new Map()
  for (const piece of lines.map(parsePiece)) {
    if (!piece) break
    blocks.set(piece.index, { type: piece.type, text: (blocks.get(piece.index)?.text ?? '') + piece.text })
  }
  // A reply may be cut in the middle of a character, and providers refuse half of one.
  const content = [...blocks.values()].map(({ type, text }) => ({ type, text: text.toWellFormed() }))
  return { head, content: content.filter((block) => block.text.trim()) }
}

/** @type {(line: string) => {index: number, type: string, text: string} | undefined} */
function parsePiece(line) {
  try {
    const piece = JSON.parse(line)
    return Object.values(BLOCK_TYPES).includes(piece.type) && typeof piece.text === 'string' ? piece : undefined
  } catch {
    return undefined
  }
}

/**
 * Whether the log ends in the checkpoint's step and lacks its reply, has gone past it, or does not reach it.
 * @type {(events: readonly DSH.Event[], head: Head) => 'open' | 'past' | 'absent'}
 */
export function stepIn(events, { turn, step }) {
  const start = events.findLastIndex(
    ({ type, data }) => type === 'step/start' && data.turn === turn && data.step === step,
  )
  if (start < 0) return 'absent'
  const closers = ['assistant/message', 'step/end', 'turn/end']
  return events.slice(start).some(({ type }) => closers.includes(type)) ? 'past' : 'open'
}

/** @type {(ctx: DSH.Context, home: string) => Promise<void>} */
export async function foldPartialReplies(ctx, home) {
  for (const name of await fs.readdir(folderIn(home)).catch(() => [])) await fold(ctx, join(folderIn(home), name))
}

/**
 * It must come before anything loads the session, which closes its turn.
 * @type {(ctx: DSH.Context, home: string, id: string) => Promise<void>}
 */
export const foldPartialReply = (ctx, home, id) => fold(ctx, checkpointPath(home, id))

/** @type {(ctx: DSH.Context, path: string) => Promise<void>} */
async function fold(ctx, path) {
  const file = await fs.stat(path).catch(() => undefined)
  if (!file) return
  let isSpent = Date.now() - file.mtimeMs > KEPT_MS
  try {
    if (await appendReply(ctx, parseCheckpoint(await fs.readFile(path, 'utf8')))) isSpent = true
  } catch (error) {
    // Its writer is alive: another DSH, or this one before a change of config.
    if (error instanceof Error && error.name === 'SessionAlreadyOwnedError') return
    warn(`cannot put the partial reply ${path} into its session: ${explain(error)}`)
  }
  if (isSpent) await fs.rm(path, { force: true }).catch((error) => warn(`cannot remove ${path}: ${explain(error)}`))
}

/**
 * Says whether the checkpoint is of no more use.
 * @type {(ctx: DSH.Context, checkpoint: Checkpoint) => Promise<boolean>}
 */
async function appendReply(ctx, { head, content }) {
  const { sessionId, createdAt, turn, step, provider, model } = head
  const handle = await ctx.sessionPersistence.open(sessionId, 'write')
  try {
    const { events } = await handle.read()
    const place = handle.header.createdAt === createdAt ? stepIn(events, head) : 'absent'
    if (place === 'open' && content.length && provider && model) {
      const message = { id: randomUUID(), role: 'assistant', content, source: { kind: 'model', provider, model } }
      const data = { turn, step, message, interrupted: true, stream: [] }
      // The time of the last event, as in DSH's own closers: the wait for a restart is no part of the turn.
      const { seq, time } = events[events.length - 1]
      await handle.append([{ type: 'assistant/message', seq: seq + 1, time, data, surfaceOp: 'append' }])
    }
    return place !== 'absent'
  } finally {
    await handle.close()
  }
}
