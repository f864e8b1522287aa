// dsh-triage inside DeepSeek Harness. It imports nothing from DSH, so it needs no build and no package manager.
import { addContinueCommand, prepareEmptySubmits } from './host/continuing.mjs'
import { addDoctors, addTool } from './host/doctors.mjs'
import { feature } from './host/features.mjs'
import { guard } from './host/guard.mjs'
import { runJob } from './host/job.mjs'
import { servePage } from './host/page.mjs'
import { foldPartialReplies, keepDroppedReplies, keepPartialReplies } from './host/partial.mjs'
import { autoResume } from './host/restoring.mjs'
import { setupFrom } from './host/setup.mjs'

export const name = 'dsh-triage'
export const inject = ['agents', 'sessions', 'sessionPersistence']

/** @type {(ctx: DSH.Context, config?: Triage.Config) => Promise<void>} */
export async function apply(ctx, config = {}) {
  const setup = setupFrom(ctx, config)
  // A DSH that `dsh-triage resume` started must continue what the plan showed, and no more. That is its job's affair.
  const isBystander = !config.job && Boolean(process.env.DSH_TRIAGE_NO_AUTO_RESUME)
  if (!isBystander) {
    prepareEmptySubmits(ctx)
    keepDroppedReplies(ctx)
    keepPartialReplies(ctx, setup.home)
  }
  if (config.job) return void runJob(ctx, setup.home, config.job)

  const restores = config.enabled === true && !isBystander
  const retry = restores ? autoResume(ctx, setup.home, config.restoreDelayMs ?? 2000) : undefined
  feature(ctx, 'the tools', ['tools'], (ctx) => {
    addDoctors(ctx, setup)
    const description = 'Try again to restore the sub-agents that could not be restored when DSH started.'
    addTool(ctx, 'resume_interrupted_subagents', description, {}, retry ?? (() => ({ restored: [], remaining: [] })))
  })
  feature(ctx, '/continue', ['commands'], (ctx) => addContinueCommand(ctx, setup))
  feature(ctx, 'the guard', [], (ctx) => guard(ctx, setup, config.guard))
  servePage(ctx, setup)
  // DSH lets no browser in until this returns, and loading a session would close its turn without the reply.
  if (!isBystander) await foldPartialReplies(ctx, setup.home)
}
