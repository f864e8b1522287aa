import assert from 'node:assert/strict'
import { test } from 'node:test'
import {
  GUARD_SOURCE,
  standingAfter,
  submitId,
  UNTOUCHED,
  unreadPrompt,
} from '../../src/dsh_triage/plugin/host/standing.mjs'

const message = (text, source = { kind: 'user' }, id = 'id') => ({ id, content: [{ type: 'text', text }], source })
const splice = (data) => ({
  type: 'agent/inbox/spliced',
  data: { target: 'next-turn', start: 0, inserted: [], ...data },
})
const queued = (one) => splice({ inserted: [one] })
const start = { type: 'turn/start', seq: 3, data: {} }
const end = (reason) => ({ type: 'turn/end', data: { reason } })
const after = (...events) => events.reduce(standingAfter, UNTOUCHED)

test('only a turn that fell short can be continued', () => {
  const endings = [
    [{ kind: 'completed' }, null],
    [{ kind: 'forked' }, null],
    [{ kind: 'interrupted' }, 'interrupted'],
    [{ kind: 'aborted', reason: { kind: 'disposed' } }, 'interrupted'],
    [{ kind: 'aborted', reason: { kind: 'hook' } }, 'stopped'],
    [{ kind: 'blocked' }, 'failed'],
    [{ kind: 'max-tokens' }, 'max-tokens'],
  ]
  for (const [reason, ending] of endings) assert.equal(after(start, end(reason)).ending, ending)
  const failure = end({ kind: 'error', error: { message: 'x'.repeat(5000) } })
  assert.equal(after(start, failure).error.length, 300)
  assert.equal(after(failure, start).ending, null)
  assert.equal(after(start, failure, { type: 'session/end-seed', data: { inherited: true } }).ending, null)
  assert.equal(after(start, failure, { type: 'session/end-seed', data: {} }).ending, 'failed')
})

test('a turn that ends without a reason does not keep its session from loading', () => {
  for (const reason of [null, undefined]) assert.equal(after(start, end(reason)).ending, null)
})

test('notices stay until the user next speaks', () => {
  const restore = queued(message('', { kind: 'runtime-context' }, submitId('restore')))
  const nudge = { type: 'user/message', data: message('…', { kind: GUARD_SOURCE, summary: 'a loop' }) }
  const noticed = after(restore, start, nudge, queued(message('Done.', { kind: 'subagent-settled' })))
  assert.deepEqual([noticed.restored, noticed.nudge], [true, 'a loop'])
  assert.equal(standingAfter(noticed, { type: 'tool/call', data: {} }), noticed)
  const { restored, nudge: left } = standingAfter(noticed, queued(message('Thanks.')))
  assert.deepEqual([restored, left], [false, ''])
})

test('a prompt is unread if its turn took it and never stored it', () => {
  const taken = (text) => [queued(message(text)), start, splice({ removedCount: 1 })]
  assert.deepEqual(unreadPrompt(taken('Hello.')), message('Hello.').content)
  assert.deepEqual(unreadPrompt([...taken('Hello.'), { type: 'user/message', data: message('Hello.') }]), [])
  assert.deepEqual(unreadPrompt([...taken('Hello.'), end({ kind: 'blocked' })]), [])
  assert.deepEqual(unreadPrompt(taken('')), [])
})

test('a prompt that the guard put back in the inbox is not sent a second time', () => {
  const [back, other] = [message('Try grep.'), message('And hurry.', { kind: 'user' }, 'other')]
  const taken = [splice({ inserted: [back, other] }), start, splice({ removedCount: 2 })]
  assert.deepEqual(unreadPrompt([...taken, splice({ target: 'next-step', inserted: [back] })]), other.content)
})
