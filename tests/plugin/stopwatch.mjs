// A DSH plugin for benchmark.py: runs the guard with a stopwatch around each of its listeners.
import { appendFileSync } from 'node:fs'
import { guard } from '../../src/dsh_triage/plugin/host/guard.mjs'

export function apply(ctx, { python, times }) {
  let spent = 0
  const timed = {
    'session/event':
      (listener) =>
      (...news) => {
        const start = performance.now()
        listener(...news)
        spent += performance.now() - start
      },
    'agent/pre-step': (listener) => async (news, next) => {
      const decision = await next()
      const start = performance.now()
      const guarded = await listener(news, async () => decision)
      appendFileSync(times, `${spent + performance.now() - start}\n`)
      spent = 0
      return guarded
    },
  }
  const watched = { effect: (start) => ctx.effect(start), on: (name, listener) => ctx.on(name, timed[name](listener)) }
  guard(watched, { python, thresholds: {} }, 'nudge')
}
