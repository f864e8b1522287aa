import assert from 'node:assert/strict'
import { test } from 'node:test'
import { lostBetween } from '../../src/dsh_triage/plugin/host/kept.mjs'
import {
  awaitedSubagents,
  cutOffCalls,
  droppedPrompts,
  endsInReply,
  takenUpAt,
  unreadPrompt,
  worksForGoal,
} from '../../src/dsh_triage/plugin/host/leftovers.mjs'

const event = (type, data = {}, time = 0) => ({ type, data, time })
const message = (text, source = { kind: 'user' }) => ({ id: text, content: [{ type: 'text', text }], source })
const splice = (data) => event('agent/inbox/spliced', { target: 'next-turn', start: 0, inserted: [], ...data })
const queued = (text) => splice({ inserted: [message(text)] })
const said = (text, source) => event('user/message', message(text, source))
const start = event('turn/start')
const end = (kind) => event('turn/end', { reason: { kind } })
const loaded = event('session/end-seed', {}, 50)

test('a prompt is unread if its turn took it and never stored it', () => {
  const taken = (text) => [queued(text), start, splice({ removedCount: 1 })]
  assert.deepEqual(unreadPrompt(taken('Hello.')), message('Hello.').content)
  assert.deepEqual(unreadPrompt([...taken('Hello.'), said('Hello.')]), [])
  assert.deepEqual(unreadPrompt([...taken('Hello.'), end('blocked')]), [])
  assert.deepEqual(unreadPrompt(taken('')), [])
})

test('a prompt that the guard put back in the inbox is not sent a second time', () => {
  const [back, other] = [message('Try grep.'), message('And hurry.')]
  const taken = [splice({ inserted: [back, other] }), start, splice({ removedCount: 2 })]
  assert.deepEqual(unreadPrompt([...taken, splice({ target: 'next-step', inserted: [back] })]), other.content)
})

test('a prompt that a shutdown threw out of the queue is offered, until it or another is queued', () => {
  const cancelled = [start, queued('Next.'), splice({ removedCount: 1, outcome: 'canceled' })]
  const dropped = [...cancelled, event('step/end'), end('interrupted'), loaded]
  assert.deepEqual(droppedPrompts(dropped), [message('Next.')])
  assert.deepEqual(droppedPrompts([...dropped, start, end('completed'), loaded]), [message('Next.')])
  assert.deepEqual(droppedPrompts([...dropped, queued('Next.')]), [])
  assert.deepEqual(droppedPrompts([...dropped, queued('Never mind.')]), [])
  // The user took it out.
  assert.deepEqual(droppedPrompts(cancelled), [])
  assert.deepEqual(droppedPrompts([...cancelled, end('completed'), loaded]), [])
  assert.deepEqual(droppedPrompts([...cancelled, event('step/start'), end('interrupted'), loaded]), [])
})

test('a call that had no approval never ran, and one with a result is over', () => {
  const call = (callId) => event('tool/call', { callId, name: callId, arguments: '{}' })
  const asked = (callId) => event('approval/asked', { id: `ask ${callId}`, callId })
  const decided = (callId, outcome) => event('approval/decided', { id: `ask ${callId}`, outcome })
  const result = (callId, code) => event('tool/result', { message: { source: { callId } }, error: { code } })
  const calls = cutOffCalls([
    call('earlier'),
    event('step/start'),
    ...['done', 'running', 'allowed', 'waiting', 'cancelled'].map(call),
    ...['allowed', 'waiting', 'cancelled'].map(asked),
    decided('allowed', 'allowed-once'),
    decided('cancelled', 'cancelled'),
    result('done'),
    result('cancelled'),
    result('running', 'TOOL_OUTCOME_UNKNOWN'),
  ])
  const started = Object.fromEntries(calls.map(({ name, hasStarted }) => [name, hasStarted]))
  assert.deepEqual(started, { running: true, allowed: true, waiting: false, cancelled: false })
})

test('a sub-agent is awaited until it reports back, and again once it may have been given more to do', () => {
  const child = (childId, mode = 'continuable') => event('subagent/catalog', { childId, mode })
  const events = [
    child('a'),
    child('b'),
    child('c', 'one-shot'),
    said('', { kind: 'subagent-settled', senderSessionId: 'a' }),
  ]
  assert.deepEqual(awaitedSubagents(events), ['b'])
  assert.deepEqual(awaitedSubagents([...events, event('tool/call', { name: 'send_message' })]), ['a', 'b'])
})

test('a session is taken up, and its goal left behind, by a prompt after a restart', () => {
  const working = [said('Do it.'), event('goal/change'), said('And hurry.'), loaded]
  assert.deepEqual([takenUpAt(working), worksForGoal(working)], [0, true])
  const later = [...working, said('Something else.')]
  assert.deepEqual([takenUpAt(later), worksForGoal(later)], [50, false])
  assert.equal(worksForGoal([said('Do it.')]), false)
})

test('neither an empty submit nor a system message hides that the reply is last', () => {
  const by = (role, text) => ({ ...message(text), role })
  assert.ok(endsInReply([by('user', 'Go.'), by('assistant', 'Half'), by('user', ''), by('system', 'Rules.')]))
  assert.ok(!endsInReply([by('assistant', 'Reading.'), by('tool', 'Text.')]))
})

test('turns are lost if only the earlier checkpoint of the same session has them', () => {
  const turn = (turn, response = `reply ${turn}`) => ({ turn, prompt: `prompt ${turn}`, response })
  const checkpoint = (turns, createdAt = 1) => ({ identity: { createdAt }, rows: { turnOutline: { val: { turns } } } })
  const knew = checkpoint([turn(1), turn(2), turn(3)])
  assert.deepEqual(lostBetween(knew, checkpoint([turn(1), turn(2, '')])), {
    lastTurn: 2,
    lost: [{ ...turn(2), prompt: '' }, turn(3)],
  })
  for (const after of [knew, checkpoint([], 2), { identity: { createdAt: 1 }, rows: {} }])
    assert.deepEqual(lostBetween(knew, after).lost, [])
  assert.deepEqual(lostBetween(checkpoint([turn(1, '')]), knew).lost, [])
})
