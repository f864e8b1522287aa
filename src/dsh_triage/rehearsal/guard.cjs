// Keeps a rehearsed DSH away from every provider and host. Node loads it before DSH's own code, and the probe again.
const { writeSync } = require('node:fs')
const net = require('node:net')

const MODEL_PATH = /\/(?:messages|chat\/completions|responses)$/
const LOOPBACK = ['127.0.0.1', 'localhost', '::1']
const model = new URL(process.env.TRIAGE_REHEARSAL_MODEL ?? 'http://127.0.0.1:0')
/** The scripted model, and what this process itself listens on. */
const open = new Set([model.port])

const BLOCKED = 'dsh-triage: a connection was blocked\n'

const { emit } = net.Server.prototype
net.Server.prototype.emit = /** @type {any} */ (
  /** @this {net.Server} @param {any} event @param {any[]} rest */
  function (event, ...rest) {
    const address = event === 'listening' ? this.address() : null
    if (address) open.add(typeof address === 'string' ? address : String(address.port))
    return Reflect.apply(emit, this, [event, ...rest])
  }
)

/** @param {any[]} args those of `connect`, which Node may have put into one array */
function isOpen(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args
  const to = typeof first === 'object' ? first : { port: first, host: typeof second === 'string' ? second : undefined }
  return open.has(String(to.path ?? to.port)) && LOOPBACK.includes(to.host ?? 'localhost')
}

// Every TCP and TLS client of Node comes through here, `fetch` too.
const { connect } = net.Socket.prototype
net.Socket.prototype.connect = /** @this {net.Socket} @param {any[]} args */ function (...args) {
  if (isOpen(args)) return Reflect.apply(connect, this, args)
  writeSync(2, BLOCKED)
  const error = Object.assign(new Error('ENETUNREACH: a rehearsal has no network'), { code: 'ENETUNREACH' })
  Object.assign(this, { connecting: true })
  setImmediate(() => this.destroy(error))
  return this
}

const { fetch } = globalThis
globalThis.fetch = (input, init) => {
  const path = MODEL_PATH.exec(String(input instanceof Request ? input.url : input).split('?')[0])
  if (!path) return fetch(input, init)
  const direct = { ...init, dispatcher: undefined }
  const url = new URL(path[0], model)
  return fetch(input instanceof Request ? new Request(url, input) : url, direct)
}
