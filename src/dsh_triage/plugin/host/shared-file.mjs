import * as fs from 'node:fs'
import { dirname } from 'node:path'
import { explain } from './features.mjs'

const FORMAT_VERSION = 1
const RENAME_TRIES = 10
const RENAME_PAUSE_MS = 15

/**
 * Windows refuses while another program, such as a virus scanner, has the file open.
 * @type {(from: string, to: string, tries?: number) => void}
 */
function rename(from, to, tries = RENAME_TRIES) {
  try {
    fs.renameSync(from, to)
  } catch (error) {
    if (tries === 1 || process.platform !== 'win32') throw error
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME_PAUSE_MS)
    rename(from, to, tries - 1)
  }
}

/**
 * A small JSON file that several DSH processes may share, so it is read again before each change.
 * Neither method throws: a full disk must not take DSH down with it.
 * @template {object} Content
 * @param {string} path
 * @param {() => Content} blank
 * @param {(value: Content) => boolean} isSound
 * @param {(message: string) => void} log
 */
export function sharedFile(path, blank, isSound, log) {
  /** @returns {Content} */
  function read() {
    if (!fs.existsSync(path)) return { version: FORMAT_VERSION, ...blank() }
    const text = fs.readFileSync(path, 'utf8')
    try {
      const value = JSON.parse(text.trim())
      if (value?.version === FORMAT_VERSION && isSound(value)) return value
      throw new Error(`not format version ${FORMAT_VERSION}`)
    } catch (error) {
      const copy = `${path}.damaged-${Math.trunc(fs.statSync(path).mtimeMs)}`
      fs.copyFileSync(path, copy)
      log(`${path} is damaged (${explain(error)}); it is kept as ${copy}`)
      return { version: FORMAT_VERSION, ...blank() }
    }
  }

  /** @param {(value: Content) => unknown} edit */
  function change(edit) {
    const value = read()
    const before = JSON.stringify(value)
    edit(value)
    if (JSON.stringify(value) === before) return
    const draft = `${path}.${process.pid}.tmp`
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    fs.writeFileSync(draft, JSON.stringify({ ...value, updatedAt: Date.now() }), { mode: 0o600, flush: true })
    rename(draft, path)
  }

  /** @type {<Result>(action: () => Result) => Result | undefined} */
  function attempt(action) {
    try {
      return action()
    } catch (error) {
      log(`cannot use ${path}: ${explain(error)}`)
    }
  }

  return {
    read: () => attempt(read) ?? blank(),
    /** @param {(value: Content) => unknown} edit */
    change: (edit) => attempt(() => change(edit)),
  }
}
