// DSH has no `bash` tool on Windows. This one knows just the commands that the recorded sessions use.
import { appendFileSync, readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'little-bash'
export const inject = ['tools']

function statement(words, cwd) {
  const [program, ...rest] = words
  if (program === 'echo' && rest.at(-2) === '>>') {
    appendFileSync(resolve(cwd, rest.at(-1)), `${rest.slice(0, -2).join(' ')}\n`)
    return ''
  }
  if (program === 'echo') return `${rest.join(' ').replace(/\$\(echo (\w+)\)/, '$1')}\n`
  if (program === 'exit') return `[exit code: ${rest[0]}]`
  if (program === 'seq') {
    const [first, last] = [1, ...rest].slice(-2).map(Number)
    return Array.from({ length: last - first + 1 }, (_, at) => `${first + at}\n`).join('')
  }
  if (program === 'grep' && rest[0] === '-c') {
    const lines = readFileSync(resolve(cwd, rest[2]), 'utf8').split('\n')
    return `${lines.filter((line) => line.includes(rest[1])).length}\n`
  }
  throw new Error(`little-bash does not know: ${words.join(' ')}`)
}

async function execute({ command }, { agent }) {
  let text = ''
  for (const words of command.split('; ').map((part) => part.split(' '))) {
    // The only loop is the one that waits for DSH to end.
    if (words[0] === 'for') return await sleep(600_000, { text })
    text += statement(words, agent.session.header.cwd)
  }
  return { text }
}

export function apply(ctx) {
  const strings = (...keys) => ({
    type: 'object',
    properties: Object.fromEntries(keys.map((key) => [key, { type: 'string' }])),
  })
  const output = { schema: strings('text'), render: (_, { text }) => [{ type: 'text', text }] }
  const parameters = strings('command', 'description')
  ctx.tools.register({ name: 'bash', description: 'Run a command', parameters, output, execute })
}
