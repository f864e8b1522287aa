// Stand-ins for releases of DSH that cannot be run here, after upstream's upgrade guides.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as settle } from 'node:timers/promises'
import { prepareEmptySubmits } from '../../src/dsh_triage/plugin/host/continuing.mjs'
import { feature } from '../../src/dsh_triage/plugin/host/features.mjs'
import { load } from '../../src/dsh_triage/plugin/host/loading.mjs'

test('an agent is loaded where ctx.root throws', async () => {
  const ctx = {
    get() {},
    get root() {
      throw new Error('cannot get property "root" without inject')
    },
    [Symbol.for('cordis.root')]: { agents: { resume: async ({ resumeSessionId }) => ({ agent: resumeSessionId }) } },
  }
  assert.equal(await load(ctx, { id: 'cut-off', directories: [] }), 'cut-off')
})

test('a registration that is rejected turns off its feature in one line', async (t) => {
  const warn = t.mock.method(console, 'warn', () => {})
  feature({ inject: (_, start) => start(), get() {} }, 'the bar', [], () => Promise.reject(new Error('taken')))
  await settle()
  assert.deepEqual(warn.mock.calls[0].arguments, ['[dsh-triage] turned off the bar: taken'])
})

test("DSH's own Continue gets the note after a reply, in the source that the log's format knows", async () => {
  const listeners = []
  prepareEmptySubmits({ on: (_, listener) => listeners.push(listener) })
  const [beforeStep] = listeners
  async function sources(version, role) {
    const history = [{ role, content: [{ type: 'text', text: 'Half' }] }]
    const agent = { session: { header: { version }, deriveMessages: () => history } }
    const retry = { id: 'own', content: [], source: { kind: 'retry' } }
    const { messages } = await beforeStep({ agent }, () => ({ kind: 'enter', messages: [retry] }))
    return messages.map(({ source }) => source.kind)
  }
  assert.deepEqual(await sources(4, 'assistant'), ['retry', 'plugin:dsh-triage'])
  assert.deepEqual(await sources(3, 'assistant'), ['retry', 'plugin'])
  assert.deepEqual(await sources(4, 'user'), ['retry'])
})
