// Loads a copy of the plugin into the least of a DSH, and prints its answer to one call.
// Arguments: the plugin's entry, the home, the plugin's config, the name of a route or a tool, and its input.
import { pathToFileURL } from 'node:url'

const [entry, home, config, name, input] = process.argv.slice(2)
const calls = {}
const ctx = {
  agents: { get() {}, list: () => [] },
  sessions: { get() {} },
  sessionPersistence: { stat: async () => ({}) },
  sessionProjections: { register() {} },
  commands: { register() {} },
  tools: {
    register(tool) {
      calls[tool.name] = (args) => tool.execute(args, {})
    },
  },
  connection: {
    fetch: {
      register({ path, fetch }) {
        calls[path.split('/').at(-1)] = async (body) => (await fetch({ json: () => body })).json()
      },
    },
  },
  profileContext: { home },
  get: (service) => ctx[service],
  inject: (_, start) => start(ctx),
  effect() {},
  on() {},
}
calls.detect = async ({ events }) => {
  const { Detectors } = await import(new URL('host/detectors.mjs', pathToFileURL(entry)))
  const loops = []
  const detectors = new Detectors({ thresholds: {}, ...JSON.parse(config) }, (loop) => loops.push(loop))
  detectors.start()
  detectors.send({ session: 's', turn: 1, cwd: '' })
  for (const event of events) detectors.send({ session: 's', event })
  await detectors.catchUp(120_000)
  detectors.stop()
  return loops
}

await (await import(pathToFileURL(entry))).apply(ctx, JSON.parse(config))
console.log(JSON.stringify(await calls[name](JSON.parse(input))))
