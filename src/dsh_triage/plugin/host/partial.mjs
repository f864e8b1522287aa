// DSH stores a reply only when it is over. Until then it is kept here, and put into the log if DSH dies.
import { randomUUID } from 'node:crypto'
import { constants } from 'node:fs'
import * as fs from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { explain, warn } from './features.mjs'
import { fileNameOf, setReplyAside } from './kept.mjs'

const FORMAT_VERSION = 1
const KEPT_MS = 30 * 24 * 3600 * 1000
/** @type {Record<string, string | undefined>} */
const BLOCK_TYPES = { 'text-delta': 'text', 'reasoning-delta': 'reasoning' }
/** Failures of the connection. After any other, such as a content filter's, the reply itself may be the cause. */
const DROPPED_CODES = ['STREAM_CLOSED', 'TRANSPORT', 'TIMEOUT', 'SERVER']
/** A checkpoint that was removed, as by an uninstall, must not come back without its head. */
const APPEND_ONLY = { flag: constants.O_WRONLY | constants.O_APPEND }

/**
 * @typedef {{version: number, sessionId: string, createdAt: number, turn: number, step: number, provider?: string, model?: string}} Head
 * @typedef {{index: number, type: string, text: string}} Piece
 * @typedef {{head: Head, content: DSH.Block[]}} Checkpoint
 */

/** @type {(home: string) => string} */
const folderIn = (home) => join(home, 'triage', 'partial')

/** @type {(home: string, id: string) => string} */
export const checkpointPath = (home, id) => join(folderIn(home), `${fileNameOf(id)}.jsonl`)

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
  function add(session, chunk) {
    const [reply, piece] = [replies.get(session), pieceOf(chunk)]
    if (!reply || reply.hasFailed || !piece) return
    const isQueued = reply.unwritten !== ''
    reply.unwritten += `${JSON.stringify(piece)}\n`
    if (isQueued) return
    enqueue(session, async () => {
      if (reply.hasFailed) return
      const [path, lines] = [checkpointPath(home, session.id), reply.unwritten]
      reply.unwritten = ''
      try {
        await (reply.hasFile ? fs.appendFile(path, lines, APPEND_ONLY) : create(path, reply.head, lines))
        reply.hasFile = true
      } catch (error) {
        // Nothing may follow a gap: what is kept is always the start of the reply.
        reply.hasFailed = true
        throw error
      }
    })
  }

  // Another DSH on this home may have died in this session, whose turn has just been closed without the reply.
  ctx.on('agent/created', ({ agent: { session } }) => enqueue(session, () => clearAway(home, session)))
  ctx.on('agent/assistant-stream', ({ agent: { session }, frame }) => {
    if (frame.type === 'start') {
      replies.set(session, { head: headOf(session, frame), unwritten: '', hasFile: false, hasFailed: false })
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

/** @type {(session: DSH.Session, place: {turn: number, step: number}) => Head} */
function headOf(session, { turn, step }) {
  const { provider, model } = session.requestHeader()?.config ?? {}
  const { createdAt } = session.header
  return { version: FORMAT_VERSION, sessionId: session.id, createdAt, turn, step, provider, model }
}

/**
 * When the connection drops and DSH gives up, it keeps nothing of the reply. The longest try is stored as stopped.
 * @param {DSH.Context} ctx
 */
export function keepDroppedReplies(ctx) {
  /** @type {WeakMap<DSH.Session, Piece[][]>} */
  const tries = new WeakMap()
  ctx.on('session/event', (session, { type }) => void (type === 'step/end' && tries.delete(session)))
  ctx.on('agent/assistant-stream', ({ agent: { session }, frame }) => {
    if (frame.type === 'start') tries.set(session, [...(tries.get(session) ?? []), []])
    const piece = frame.type === 'chunk' && pieceOf(frame.chunk)
    if (piece) tries.get(session)?.at(-1)?.push(piece)
  })
  /** @type {DSH.Listeners['agent/request-error']} */
  async function afterRetries({ agent: { session }, failure, signal, ...place }, next) {
    const action = await next()
    if (action || signal.aborted || !DROPPED_CODES.includes(failure.code)) return action
    const [longest = []] = (tries.get(session) ?? []).toSorted((a, b) => b.length - a.length)
    const data = replyOf({ head: headOf(session, place), content: contentOf(longest) })
    if (data) session.append('assistant/message', data, { surfaceOp: 'append' })
    return action
  }
  ctx.on('agent/request-error', afterRetries, { prepend: true })
}

/** @type {(chunk: DSH.Chunk) => Piece | undefined} */
function pieceOf({ type, index, text }) {
  const blockType = BLOCK_TYPES[type]
  return blockType && text ? { index, type: blockType, text } : undefined
}

/**
 * The payload of an interrupted reply.
 * @type {(checkpoint: Checkpoint) => object | undefined}
 */
function replyOf({ head: { turn, step, provider, model }, content }) {
  const message = { id: randomUUID(), role: 'assistant', content, source: { kind: 'model', provider, model } }
  return content.length && provider && model ? { turn, step, message, interrupted: true, stream: [] } : undefined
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
  return { head, content: contentOf(lines.map(parsePiece)) }
}

/** @type {(pieces: (Piece | undefined)[]) => DSH.Block[]} */
function contentOf(pieces) {
  /** @type {Map<number, {type: string, text: string}>} */
  const blocks = new Map()
  for (const piece of pieces) {
    if (!piece) break
    blocks.set(piece.index, { type: piece.type, text: (blocks.get(piece.index)?.text ?? '') + piece.text })
  }
  // A reply may be cut in the middle of a character, and providers refuse half of one.
  const content = [...blocks.values()].map(({ type, text }) => ({ type, text: text.toWellFormed() }))
  return content.filter((block) => block.text.trim())
}

/** @type {(line: string) => Piece | undefined} */
function parsePiece(line) {
  try {
    const piece = JSON.parse(line)
    return Object.values(BLOCK_TYPES).includes(piece.type) && typeof piece.text === 'string' ? piece : undefined
  } catch {
    return undefined
  }
}

/**
 * Whether the log ends in the checkpoint's step and lacks its reply, has that reply, went on without it, or does
 * not reach the step.
 * @type {(events: readonly DSH.Event[], head: Head) => 'open' | 'saved' | 'closed' | 'absent'}
 */
export function stepIn(events, { turn, step }) {
  const start = events.findLastIndex(
    ({ type, data }) => type === 'step/start' && data.turn === turn && data.step === step,
  )
  if (start < 0) return 'absent'
  const closers = ['assistant/message', 'step/end', 'turn/end']
  const closer = events.slice(start).find(({ type }) => closers.includes(type))
  if (!closer) return 'open'
  return closer.type === 'assistant/message' ? 'saved' : 'closed'
}

/** @type {(ctx: DSH.Context, home: string) => Promise<void>} */
export async function foldPartialReplies(ctx, home) {
  for (const name of await fs.readdir(folderIn(home)).catch(() => [])) await fold(ctx, home, join(folderIn(home), name))
}

/**
 * It must come before anything loads the session, which closes its turn.
 * @type {(ctx: DSH.Context, home: string, id: string) => Promise<void>}
 */
export const foldPartialReply = (ctx, home, id) => fold(ctx, home, checkpointPath(home, id))

/** @type {(ctx: DSH.Context, home: string, path: string) => Promise<void>} */
async function fold(ctx, home, path) {
  const file = await fs.stat(path).catch(() => undefined)
  if (!file) return
  let isSpent = Date.now() - file.mtimeMs > KEPT_MS
  try {
    if (await appendReply(ctx, home, parseCheckpoint(await fs.readFile(path, 'utf8')))) isSpent = true
  } catch (error) {
    // Its writer is alive: another DSH, or this one before a change of config.
    if (error instanceof Error && error.name === 'SessionAlreadyOwnedError') return
    warn(`cannot put the partial reply ${path} into its session: ${explain(error)}`)
  }
  if (isSpent) await fs.rm(path, { force: true }).catch((error) => warn(`cannot remove ${path}: ${explain(error)}`))
}

/**
 * Says whether the checkpoint is of no more use.
 * @type {(ctx: DSH.Context, home: string, checkpoint: Checkpoint) => Promise<boolean>}
 */
async function appendReply(ctx, home, { head, content }) {
  const handle = await ctx.sessionPersistence.open(head.sessionId, 'write')
  try {
    const { events } = await handle.read()
    const place = handle.header.createdAt === head.createdAt ? stepIn(events, head) : 'absent'
    const data = replyOf({ head, content })
    if (place === 'open' && data) {
      // The time of the last event, as in DSH's own closers: the wait for a restart is no part of the turn.
      const { seq, time } = events[events.length - 1]
      await handle.append([{ type: 'assistant/message', seq: seq + 1, time, data, surfaceOp: 'append' }])
    } else if (place === 'open' || place === 'closed') {
      setReplyAside(home, head, content)
    }
    return place !== 'absent'
  } finally {
    await handle.close()
  }
}

/**
 * Once a session is loaded, its checkpoint can no longer be folded in, and its next reply would overwrite it.
 * @type {(home: string, session: DSH.Session) => Promise<void>}
 */
async function clearAway(home, session) {
  const path = checkpointPath(home, session.id)
  if (!(await fs.stat(path).catch(() => undefined))?.isFile()) return
  const { head, content } = parseCheckpoint(await fs.readFile(path, 'utf8'))
  if (stepIn(session.snapshotEvents(), head) !== 'saved') setReplyAside(home, head, content)
  await fs.rm(path)
}
