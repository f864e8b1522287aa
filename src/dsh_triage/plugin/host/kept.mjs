// What would otherwise be gone once DSH has opened a session. See store/kept.py, which reads it.
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { explain, warn } from './features.mjs'

const FORMAT_VERSION = 1

/** @type {(id: string) => string} */
export const fileNameOf = (id) => createHash('sha256').update(id).digest('hex').slice(0, 32)

/** @type {(home: string, id: string) => string} */
const folderOf = (home, id) => join(home, 'triage', 'kept', fileNameOf(id))

/** @type {(home: string, id: string, name: string, text: string) => void} */
function keep(home, id, name, text) {
  fs.mkdirSync(folderOf(home, id), { recursive: true, mode: 0o700 })
  fs.writeFileSync(join(folderOf(home, id), name), text, { mode: 0o600, flush: true })
}

/**
 * For a half-written reply whose turn was closed without it.
 * @type {(home: string, place: {sessionId: string, turn: number, step: number}, content: DSH.Block[]) => void}
 */
export function setReplyAside(home, { sessionId, turn, step }, content) {
  const name = `reply-${Number(turn)}-${Number(step)}.txt`
  if (content.length) keep(home, sessionId, name, content.map(({ text }) => text).join('\n\n'))
}

/** @type {(home: string, id: string, turn: number) => {path: string, text: string}[]} */
export function repliesSetAside(home, id, turn) {
  const folder = folderOf(home, id)
  const names = fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => name.startsWith(`reply-${turn}-`)) : []
  return names.map((name) => ({ path: join(folder, name), text: fs.readFileSync(join(folder, name), 'utf8') }))
}

/**
 * What DSH's last checkpoint of a session knew, and its next one does not: the log has lost those turns.
 * @type {(before: DSH.Checkpoint, after: DSH.Checkpoint) => {lastTurn: number, lost: DSH.TurnPreview[]}}
 */
export function lostBetween(before, after) {
  const [knew, knows] = [before, after].map(({ rows }) => rows.turnOutline?.val?.turns)
  if (!knew || !knows || before.identity.createdAt !== after.identity.createdAt) return { lastTurn: 0, lost: [] }
  const last = knows.at(-1) ?? { turn: 0, prompt: '', response: '' }
  const lost = knew.flatMap(({ turn, prompt, response }) => {
    if (turn > last.turn) return [{ turn, prompt, response }]
    const lacksReply = turn === last.turn && response && response !== last.response
    return lacksReply ? [{ turn, prompt: last.prompt ? '' : prompt, response }] : []
  })
  return { lastTurn: last.turn, lost }
}

/**
 * Opening a session overwrites its checkpoint, which is all that is left of turns that the log has lost.
 * @type {(ctx: DSH.Context, home: string) => void}
 */
export function keepLostTurns(ctx, home) {
  const { table } = ctx.sessionProjectionCache
  if (!table) throw new Error('this DSH does not show its checkpoints')
  const known = new Map(table.entries())
  ctx.on('domain/changed', ({ key, value }) => {
    // DSH's other tables report here too.
    if (!value || value !== table.get(key)) return
    const before = known.get(key) ?? value
    known.set(key, value)
    try {
      const { lastTurn, lost } = lostBetween(before, value)
      const record = { version: FORMAT_VERSION, createdAt: value.identity.createdAt, lastTurn, lost }
      if (lost.length) keep(home, key, `lost-turns-${lastTurn}.json`, JSON.stringify(record))
    } catch (error) {
      warn(`cannot keep what is known of the lost turns of ${key}: ${explain(error)}`)
    }
  })
}
