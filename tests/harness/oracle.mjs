// Loaded into DSH, so that the suite can ask its reader about the sessions in its root.
import { renameSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const name = 'oracle'
export const inject = ['sessionPersistence', 'agents']

const ROUTE = { provider: 'deepseek-official', model: 'deepseek-v4-flash' }

async function read(ctx, id) {
  const log = await ctx.sessionPersistence.open(id, 'read')
  return log.read().then(({ events }) => ({ header: log.header, events })).finally(() => log.close())
}

async function resume(ctx, id) {
  const running = await ctx.agents.resume({ resumeSessionId: id, agentOptions: ROUTE })
  await running.dispose()
  return {}
}

async function list(ctx) {
  const sessions = await ctx.sessionPersistence.list()
  return { ids: sessions.map((session) => session.header.id) }
}

export function apply(ctx, { addressFile }) {
  const questions = { read, resume, list }
  const server = createServer(async (request, response) => {
    const { question, id } = await json(request)
    try {
      response.end(JSON.stringify(await questions[question](ctx, id)))
    } catch (error) {
      response.end(JSON.stringify({ error: String(error.message), stack: String(error.cause?.stack ?? error.stack) }))
    }
  })
  server.keepAliveTimeout = 0
  server.listen(0, '127.0.0.1', () => {
    writeFileSync(`${addressFile}.new`, String(server.address().port))
    renameSync(`${addressFile}.new`, addressFile)
  })
  ctx.effect(() => () => server.close())
}
