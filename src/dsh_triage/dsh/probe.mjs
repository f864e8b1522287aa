// Loaded into a DSH in a scratch home. For each file N.question it reads and resumes that session, and writes N.answer.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export const inject = ['sessionPersistence', 'agents']

const AGENT_OPTIONS = { provider: 'deepseek-official', model: 'deepseek-v4-flash' }
const POLL_MILLISECONDS = 5

/** @param {any} store @param {string} id */
async function read(store, id) {
  if (!store.open) return store.inspect(id) // before 0.1.5
  const log = await store.open(id, 'read')
  try {
    return { header: log.header, events: (await log.read()).events }
  } finally {
    await log.close()
  }
}

/** @param {any} ctx @param {string} id @param {string} folder */
async function answer(ctx, id, folder) {
  let log
  try {
    log = await read(ctx.sessionPersistence, id)
    const running = await ctx.agents.resume({ resumeSessionId: id, agentOptions: AGENT_OPTIONS })
    await running.dispose()
    return { events: log.events.length }
  } catch (thrown) {
    const error = thrown instanceof Error ? thrown.message : String(thrown)
    if (!log || !error.includes('worker.cjs')) return { error }
    // PyPI's builds lack the worker that saves a converted log. That says nothing about the log.
    const rows = [{ type: 'session', ...log.header }, ...log.events]
    writeFileSync(join(folder, 'converted.jsonl'), rows.map((row) => `${JSON.stringify(row)}\n`).join(''))
    return { convertedTo: log.header.version }
  } finally {
    // Before 0.1.5 DSH goes on writing after `dispose`, and reading again waits for that.
    if (log && !ctx.sessionPersistence.open) await read(ctx.sessionPersistence, id).catch(() => {})
  }
}

/** @param {string} path */
async function contentOf(path) {
  for (;;) {
    try {
      return JSON.parse(readFileSync(path, 'utf8'))
    } catch {
      await sleep(POLL_MILLISECONDS) // It is not there yet, or not whole.
    }
  }
}

/** @param {any} ctx @param {string} folder */
async function serve(ctx, folder) {
  await ctx.get('loader')?.await()
  // DSH remembers its first look at the root, so let that be at an empty one.
  await ctx.sessionPersistence.list()
  writeFileSync(join(folder, '0.answer'), '{}')
  for (let number = 1; ; number++) {
    const { id } = await contentOf(join(folder, `${number}.question`))
    writeFileSync(join(folder, `${number}.answer`), JSON.stringify(await answer(ctx, id, folder)))
  }
}

/** @param {any} ctx @param {{ folder: string }} config */
export function apply(ctx, { folder }) {
  serve(ctx, folder).catch((error) => {
    console.error(error)
    process.exit(1)
  })
}
