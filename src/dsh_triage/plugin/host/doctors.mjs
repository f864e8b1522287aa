// The tools that let the model look at sessions.
import { existsSync } from 'node:fs'
import { runPython } from './python.mjs'

const MAX_REPORT_CHARACTERS = 16_000

/**
 * @param {DSH.Context} ctx
 * @param {string} name
 * @param {string} description
 * @param {Record<string, {type: string, description: string}>} properties
 * @param {(args: Record<string, unknown>, exec: DSH.Execution) => object} execute
 */
export function addTool(ctx, name, description, properties, execute) {
  ctx.tools.register({
    name,
    description,
    parameters: { type: 'object', properties, additionalProperties: false },
    output: {
      schema: { type: 'object' },
      render: (_, value) => [{ type: 'text', text: value.report ?? JSON.stringify(value) }],
    },
    execute: async (args, exec) => execute(args ?? {}, exec),
  })
}

/** @type {(ctx: DSH.Context, setup: Triage.Setup) => void} */
export function addDoctors(ctx, setup) {
  /** @type {(words: string[], exec: DSH.Execution) => Promise<{report: string}>} */
  async function report(words, { agent, signal }) {
    const workspace = agent?.session.header.cwd
    const cwd = workspace && existsSync(workspace) ? workspace : undefined
    return { report: await runPython(setup, words, { cwd, signal, limit: MAX_REPORT_CHARACTERS }) }
  }

  addTool(
    ctx,
    'session_doctor',
    'Check stored DSH session logs for damage that makes DSH refuse them. Read-only.',
    { sessionsRoot: { type: 'string', description: "A session root. Default: this DSH's own." } },
    ({ sessionsRoot }, exec) =>
      report(['dsh_triage.cli.session_doctor', `--sessions-root=${sessionsRoot || setup.root}`], exec),
  )
  addTool(
    ctx,
    'loop_doctor_diagnose',
    'Find loops, repeated failures and other wasted work in a session, with suggestions. Read-only.',
    {
      sessionId: { type: 'string', description: 'Default: this session.' },
      fromTurn: { type: 'integer', description: 'The first turn to look at.' },
      toTurn: { type: 'integer', description: 'The last turn to look at.' },
    },
    async ({ sessionId, fromTurn, toTurn }, exec) => {
      const id = String(sessionId || exec.agent?.session.id)
      // The command would also take a path, or a part of an id.
      if (!(await ctx.sessionPersistence.stat(id))) throw new Error(`unknown session ${JSON.stringify(id)}`)
      const flags = Object.entries(setup.thresholds).map(([key, value]) => `--threshold=${key}=${value}`)
      if (fromTurn != null || toTurn != null) flags.push(`--turns=${fromTurn ?? ''}..${toTurn ?? ''}`)
      return report(['dsh_triage', 'diagnose', '--no-cache', `--sessions-root=${setup.root}`, ...flags, '--', id], exec)
    },
  )
}
