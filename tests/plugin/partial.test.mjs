import assert from 'node:assert/strict'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import {
  checkpointPath,
  foldPartialReplies,
  parseCheckpoint,
  stepIn,
} from '../../src/dsh_triage/plugin/host/partial.mjs'

const VERSION_1 = fs.readFileSync(new URL('stored/partial-reply-1.jsonl', import.meta.url), 'utf8')
const step = (turn, step) => ({ type: 'step/start', seq: 5, time: 9, data: { turn, step } })

test('a checkpoint is read up to the line that was torn', () => {
  const { head, content } = parseCheckpoint(`${VERSION_1}{"index":1,"type":"text","text":" tw`)
  assert.deepEqual([head.turn, head.step], [1, 1])
  assert.deepEqual(content, [
    { type: 'reasoning', text: 'Think.' },
    { type: 'text', text: 'The moon pulls the sea, and' },
  ])
})

test('half a character is not left at the end', () => {
  const { content } = parseCheckpoint(`${VERSION_1}{"index":1,"type":"text","text":"\\ud83c"}\n`)
  assert.ok(content[1].text.isWellFormed())
})

test('a reply belongs only in its own step, while that has none', () => {
  const head = { turn: 2, step: 1 }
  assert.equal(stepIn([step(1, 1), step(2, 1), { type: 'assistant/attempt' }], head), 'open')
  assert.equal(stepIn([step(2, 1), { type: 'assistant/message' }], head), 'saved')
  assert.equal(stepIn([step(2, 1), { type: 'step/end' }, step(2, 2), { type: 'assistant/message' }], head), 'closed')
  assert.equal(stepIn([step(1, 1)], head), 'absent')
})

test('a checkpoint that cannot be folded stays, until it is old', async (t) => {
  const home = fs.mkdtempSync(join(tmpdir(), 'partial-'))
  t.after(() => fs.rmSync(home, { recursive: true }))
  const warn = t.mock.method(console, 'warn', () => {})
  const path = checkpointPath(home, 'any')
  fs.mkdirSync(dirname(path), { recursive: true })
  const refusing = (name) => ({
    sessionPersistence: { open: () => Promise.reject(Object.assign(new Error('no'), { name })) },
  })

  fs.writeFileSync(path, VERSION_1.replace('"version":1', '"version":2'))
  await foldPartialReplies({}, home)
  assert.match(warn.mock.calls[0].arguments[0], /not of format version 1/)
  fs.writeFileSync(path, VERSION_1)
  await foldPartialReplies(refusing('SessionPersistenceNotFoundError'), home)
  fs.utimesSync(path, 0, 0)
  await foldPartialReplies(refusing('SessionAlreadyOwnedError'), home)
  assert.ok(fs.existsSync(path))
  await foldPartialReplies(refusing('SessionPersistenceNotFoundError'), home)
  assert.ok(!fs.existsSync(path))
})
