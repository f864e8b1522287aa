// Runs dsh-triage: with an argument list, never through a shell.
import { spawn } from 'node:child_process'

/** dsh-triage has moved or gone since the plugin was installed. */
export class NoPython extends Error {}

/** @typedef {{cwd?: string, signal?: AbortSignal, language?: string, limit?: number, worstStatus?: number}} Options */

/** @type {(setup: Triage.Setup, words: string[], options?: Options) => import('node:child_process').ChildProcessWithoutNullStreams} */
export function startPython({ python }, words, { cwd, signal, language = 'en' } = {}) {
  if (!python) throw new NoPython('the dsh-triage plugin knows no Python; run "dsh-triage plugin install"')
  // Where locks cannot be seen, as on a share, the plugin knows which sessions its DSH has open.
  const env = { ...process.env, DSH_TRIAGE_LANG: language, DSH_TRIAGE_CLOSED_ELSEWHERE: '1' }
  // -P keeps modules in the workspace from being imported.
  return spawn(python, ['-P', '-X', 'utf8', '-m', ...words], { cwd, env, signal, windowsHide: true })
}

/**
 * What a module prints, cut at `limit` characters.
 * @type {(setup: Triage.Setup, words: string[], options?: Options) => Promise<string>}
 */
export function runPython(setup, words, options = {}) {
  return new Promise((answer, fail) => {
    const child = startPython(setup, words, options)
    child.stdin.destroy()
    const output = collect(child.stdout, options.limit)
    const errors = collect(child.stderr, options.limit)
    child.on('error', (error) => {
      const advice = `cannot run dsh-triage (${error.message}); run "dsh-triage plugin install" again`
      fail(options.signal?.aborted ? error : new NoPython(advice))
    })
    child.on('close', (status) => {
      if (status !== null && status <= (options.worstStatus ?? 1) && output()) answer(output())
      else if (/No module named '?dsh_triage/.test(errors())) fail(new NoPython(errors()))
      else fail(new Error(errors().replace(/^dsh-triage: /, '') || 'dsh-triage was stopped'))
    })
  })
}

/** @type {(stream: import('node:stream').Readable, limit?: number) => () => string} */
function collect(stream, limit = Infinity) {
  let text = ''
  stream.setEncoding('utf8').on('data', (piece) => {
    if (text.length <= limit) text += piece
  })
  return () =>
    text.length <= limit
      ? text.trimEnd()
      : `${text.slice(0, limit).toWellFormed()}\n… cut here; the dsh-triage command prints the rest`
}

/** @type {(setup: Triage.Setup) => string[]} */
export const storeFlags = ({ home, root }) => [`--home=${home}`, `--sessions-root=${root}`]
