// The hands of judge.py inside DSH's web profile. It goes through the services that the web UI calls.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { writeFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const name = 'judge'

export async function apply(ctx, { portFolder }) {
  const { signal } = new AbortController()

  function service(key) {
    if (!ctx.get(key)) throw new Error(`active Service "${key}" is unavailable`)
    return ctx.get(key)
  }

  async function agentFor(id) {
    const { agent, error } = await service('sessionController').resolveAgent(id)
    if (error) throw error
    return agent
  }

  async function save(agent) {
    await agent.whenIdle()
    await service('sessions').flush(agent.session)
    await service('sessionProjectionCache').write(agent.session)
  }

  const endings = new Map()
  const onEvent = (session, event) => event.type === 'turn/end' && endings.get(session.id)?.(event.data.reason)
  ctx.on('session/event', onEvent, { global: true })

  const actions = {
    async start() {
      await ctx.get('loader').await()
      for (const key of ['workspaceRegistry', 'sessionController']) service(key)
    },
    async list() {
      const { items } = await service('sessionController').list({}, signal)
      const registry = service('workspaceRegistry')
      const grouped = registry.list().flatMap((workspace) => workspace.sessionIds)
      return { items, grouped, archived: registry.archivedSessionIds }
    },
    async read({ id }) {
      const handle = await service('sessionPersistence').open(id, 'read')
      const { events } = await handle.read().finally(() => handle.close())
      return [{ type: 'session', ...handle.header }, ...events]
    },
    async open({ id }) {
      const view = await service('sessionQuery').observeSession(id, { projectionMode: 'all', signal })
      view[Symbol.dispose]()
    },
    async create({ id, cwd }) {
      const { id: workspaceId } = await service('workspaceRegistry').create(cwd)
      await service('sessionController').create({ sessionId: id, workspaceId })
    },
    async fork({ id }) {
      const { sessionId } = await service('sessionController').fork({ sessionId: id })
      await save(await agentFor(sessionId))
      return sessionId
    },
    async select({ id, route }) {
      await service('sessionController').selectModel({ sessionId: id, ...route })
    },
    async prompt({ id, content }) {
      const agent = await agentFor(id)
      const ending = new Promise((resolve) => endings.set(id, resolve))
      const request = { sessionId: id, requestId: randomUUID(), mode: 'queue', content }
      await service('sessionController').prompt(request, signal)
      const reason = await ending
      await save(agent)
      return reason
    },
    async command({ id, line }) {
      const agent = await agentFor(id)
      const outcome = await service('commands').execute(agent, line, [], signal)
      await save(agent)
      return outcome?.result
    },
  }

  const server = createServer(async (request, response) => {
    const { action, ...details } = await json(request)
    try {
      response.end(JSON.stringify({ value: await actions[action](details) }))
    } catch (error) {
      response.end(JSON.stringify({ error: error.message }))
    }
  })
  ctx.effect(() => () => server.close())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  await writeFile(`${portFolder}/${server.address().port}.port`, '')
}
