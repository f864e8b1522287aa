import assert from 'node:assert/strict'
import { test } from 'node:test'
import { standingAfter, UNTOUCHED } from '../../src/dsh_triage/plugin/host/standing.mjs'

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
  assert.equal(after(start, failure, { type: 'session/end-seed', data: { inherited: true } }).ending, 'failed')
  assert.equal(after(start, failure, { type: 'session/end-seed', data: {} }).ending, 'failed')
})

test('a turn that ends without a reason does not keep its session from loading', () => {
  for (const reason of [null, undefined]) assert.equal(after(start, end(reason)).ending, null)
})
