// Loaded into DSH, so that the suite can ask its reader about the sessions in its root.
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { isDeepStrictEqual } from 'node:util'

export const name = 'oracle'
export const inject = ['sessionPersistence', 'agents', 'loader']

const ROUTE = { provider: 'deepseek-official', model: 'deepseek-v4-flash' }

async function read(ctx, id) {
  const log = await ctx.sessionPersistence.open(id, 'read')
  return log.read().then(({ events }) => ({ header: log.header, events })).finally(() => log.close())
}

async function count(ctx, id) {
  return { events: (await read(ctx, id)).events.length }
}

async function resume(ctx, id) {
  const running = await ctx.agents.resume({ resumeSessionId: id, agentOptions: ROUTE })
  await running.dispose()
  return {}
}

// DSH makes this comparison before it saves a conversion, in a worker that the runtime on PyPI cannot start.
async function replay(ctx, id) {
  const { BlockAssembler, expandAssistantStream } = await ctx.loader.import('@deepseek-ai/dsh-llm')
  const { events } = await read(ctx, id)
  for (const { type, seq, data } of events.filter((event) => /^assistant\/(message|attempt)$/.test(event.type))) {
    const chunks = expandAssistantStream(data.stream)
    const replayed = new BlockAssembler()
    chunks.forEach(({ chunk }) => replayed.push(chunk))
    if (type === 'assistant/message' && chunks.length) {
      const blocks = data.interrupted === true ? replayed.interruptedBlocks() : replayed.blocks()
      const stored = [data.message.content, data.usage, data.message.source.replayState]
      if (!isDeepStrictEqual(stored, [blocks, replayed.usage, replayed.replayState])) {
        throw new Error(`the message at seq ${seq} is not what its stream gives`)
      }
    }
  }
  return {}
}

async function list(ctx) {
  const sessions = await ctx.sessionPersistence.list()
  return { ids: sessions.map((session) => session.header.id) }
}

export function apply(ctx, { portFolder }) {
  const questions = { read, count, replay, resume, list }
  const server = createServer(async (request, response) => {
    const { question, id } = await json(request)
    try {
      response.end(JSON.stringify(await questions[question](ctx, id)))
    } catch (error) {
      response.end(JSON.stringify({ error: String(error.message), stack: String(error.cause?.stack ?? error.stack) }))
    }
  })
  server.keepAliveTimeout = 0
  server.listen(0, '127.0.0.1', () => writeFileSync(`${portFolder}/${server.address().port}.port`, ''))
  ctx.effect(() => () => server.close())
}
