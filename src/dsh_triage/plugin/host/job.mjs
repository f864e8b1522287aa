// For `dsh-triage resume`: continues one session and its sub-agents, and talks over the SDK's own pipes.
import { setTimeout as sleep } from 'node:timers/promises'
import { together, untilAtRest, wake } from './continuing.mjs'
import { explain, untilStarted } from './features.mjs'
import { readSession } from './loading.mjs'
import { foldPartialReply } from './partial.mjs'

const WIND_DOWN_MS = 5000

/** @type {(ctx: DSH.Context, home: string, job: Triage.Job) => Promise<void>} */
export async function runJob(ctx, home, { root, sessions }) {
  await untilStarted(ctx)
  // On Ctrl+C or a hang-up DSH would exit before the turns have ended, so stopping is left to the command.
  for (const signal of ['SIGINT', 'SIGHUP']) process.removeAllListeners(signal).on(signal, () => {})
  const toldToStop = new Promise((stop) => {
    process.stdin.on('data', (data) => data.includes('dsh-triage.stop') && stop(null))
  })
  /** @type {Record<string, string>} */
  const errors = {}
  /** @type {(id: string) => (error: unknown) => void} */
  const blame = (id) => (error) => {
    errors[id] = explain(error)
  }
  for (const id of new Set([root, ...sessions])) await foldPartialReply(ctx, home, id)
  await together(ctx, async () => {
    for (const id of sessions) {
      await readSession(ctx, id)
        .then((session) => wake(ctx, session, 'resume'))
        .catch(blame(id))
    }
  })
  const agent = ctx.agents.get(root)
  if (agent) {
    await Promise.race([untilAtRest(ctx, agent), toldToStop])
    await Promise.race([windDown(ctx, agent).catch(blame(root)), sleep(WIND_DOWN_MS, null, { ref: false })])
  }
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', method: 'dsh-triage.done', params: { errors } })}\n`)
}

/** @type {(ctx: DSH.Context, agent: DSH.Agent) => Promise<void>} */
async function windDown(ctx, agent) {
  await ctx.get('subagents')?.drainDescendants?.([agent])
  agent.cancel({ kind: 'disposed' })
  await agent.whenIdle()
  await ctx.sessions.flush(agent.session)
}
