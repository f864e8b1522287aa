// What a real DSH cannot be made to show: a later one that lacks a slot. The rest is in tests/web.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { setImmediate as settle } from 'node:timers/promises'
import { runInNewContext } from 'node:vm'

const SCRIPT = readFileSync(new URL('../../src/dsh_triage/plugin/client.js', import.meta.url), 'utf8')

test('a missing slot turns off only its own feature, in one line', async () => {
  const [timers, warnings, filled] = [new Set(), [], []]
  const ctx = {
    effect: (start) => start(),
    inject: (_, start) => start(ctx),
    sessions: {},
    locale: { bind() {}, register() {}, subscribe() {}, getSnapshot: () => ({ active: 'en' }) },
    slots: {
      inject: (slot, start) => slot === 'conversation.input.dock' && start(),
      register: ({ name }) => filled.push(name),
    },
  }
  runInNewContext(SCRIPT, {
    window: { __ModuleLoader__: { load: ({ factory }) => factory(() => ({})).apply(ctx) } },
    document: { createElement: () => ({}), head: { appendChild() {} } },
    BroadcastChannel: class {},
    fetch: async () => Response.json({}),
    console: { warn: (line) => warnings.push(line) },
    setTimeout(action, _, argument) {
      const timer = () => action(argument)
      timers.add(timer)
      return timer
    },
    clearTimeout: (timer) => timers.delete(timer),
  })
  while (!filled.length && !warnings.length) await settle()
  for (const timer of timers) timer()
  assert.deepEqual(filled, ['conversation.input.dock'])
  assert.deepEqual(warnings, [
    '[dsh-triage] turned off the marks in the sidebar: this DSH has no slot sidebar.session.row.leading',
  ])
})
