import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ledgerOf, reduce } from '../../src/dsh_triage/plugin/host/ledger.mjs'

const headerOf = (id) => (id === 'child' ? { origin: 'subagent', parentSession: 'parent' } : {})
const event = (id, type, data = {}) => ({ type: 'event', id, header: headerOf(id), event: { type, data } })
const start = (id) => event(id, 'turn/start')
const end = (id, kind, cause) => event(id, 'turn/end', { reason: { kind, reason: cause && { kind: cause } } })

/** The orders, as `type id`, and each session's phase at the end. */
function play(actions, ledger = ledgerOf([], [])) {
  const orders = []
  for (const action of actions) {
    const before = structuredClone(ledger)
    const [next, given] = reduce(ledger, action)
    assert.deepEqual(ledger, before)
    ledger = next
    orders.push(...given.map(({ type, id }) => `${type} ${id}`))
  }
  return { orders, phases: Object.fromEntries([...ledger].map(([id, { phase }]) => [id, phase])) }
}

test('a turn is on record until it ends in any way but a shutdown', () => {
  for (const [kind, cause] of [['completed'], ['error'], ['max-tokens'], ['aborted', 'user']]) {
    assert.deepEqual(play([start('a'), end('a', kind, cause)]), { orders: ['record a', 'forget a'], phases: {} })
  }
  assert.deepEqual(play([start('a'), end('a', 'aborted', 'disposed')]).orders, ['record a'])
})

test("a sub-agent stopped in its parent's name is forgotten only if the parent asked, or goes on", () => {
  const family = [start('parent'), start('child')]
  const stop = end('child', 'aborted', 'parent')
  const left = (...actions) => Object.keys(play([...family, ...actions]).phases)
  assert.deepEqual(left(stop, end('parent', 'aborted', 'disposed')), ['parent', 'child'])
  assert.deepEqual(left({ type: 'told-to-stop', id: 'child' }, stop), ['parent'])
  assert.deepEqual(left(stop, event('parent', 'step/start')), ['parent'])
  assert.deepEqual(left(stop, end('parent', 'aborted', 'user')), [])
  assert.deepEqual(left(stop, start('child'), event('parent', 'step/start')), ['parent', 'child'])
})

test('a restored session waits again if it fails before its first answer, and not after', () => {
  const restored = [{ type: 'waking', id: 'a' }, start('a')]
  const ledger = ledgerOf(['a'], [])
  assert.deepEqual(play([...restored, end('a', 'error')], ledger), {
    orders: ['record a', 'keep a'],
    phases: { a: 'waiting' },
  })
  assert.deepEqual(play([...restored, event('a', 'assistant/message'), end('a', 'error')], ledger).phases, {})
})

test('a session that the user takes up first no longer waits', () => {
  assert.deepEqual(play([start('a')], ledgerOf(['a'], ['child'])).phases, { a: 'running', child: 'waiting' })
})

test('a turn that runs when recording begins is put on record', () => {
  assert.deepEqual(play([{ type: 'running', id: 'a', header: {} }]), { orders: ['record a'], phases: { a: 'running' } })
})
