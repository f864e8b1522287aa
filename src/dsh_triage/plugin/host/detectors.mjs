// The Python detectors, as one long-lived process that is sent each event once. See cli/live_guard.py.
import { createInterface } from 'node:readline'
import { explain, warn } from './features.mjs'
import { startPython } from './python.mjs'
import { pageLanguage } from './words.mjs'

const MAX_BACKLOG_BYTES = 32 * 2 ** 20
const MAX_STARTS = 3

/**
 * `account` is in English, for the model, and `shown` in the page's language.
 * @typedef {{session: string, turn: number, kind: string, account: string, shown: string}} Loop
 */

export class Detectors {
  /** @type {import('node:child_process').ChildProcessWithoutNullStreams | undefined} */
  #child
  /** @type {Map<number, () => void>} */
  #waiting = new Map()
  #marks = 0
  #starts = 0
  #language = ''

  /**
   * @param {Triage.Setup} setup
   * @param {(loop: Loop) => void} onLoop
   */
  constructor(setup, onLoop) {
    this.setup = setup
    this.onLoop = onLoop
  }

  /** Does nothing while they run, or once they have failed too often. */
  start() {
    if (this.#child || this.#starts >= MAX_STARTS) return
    this.#starts += 1
    this.#language = pageLanguage()
    const words = ['dsh_triage.cli.live_guard', JSON.stringify(this.setup.thresholds)]
    const child = startPython(this.setup, words, { language: this.#language })
    this.#child = child
    let complaint = 'they exited'
    /** @param {unknown} why */
    const fail = (why) => this.#child === child && this.#giveUp(why)
    createInterface({ input: child.stderr }).on('line', (line) => {
      complaint = line.slice(0, 300)
    })
    child.on('error', fail).on('close', () => fail(complaint))
    child.stdin.on('error', () => {}) // `close` follows, and knows more.
    createInterface({ input: child.stdout }).on('line', (line) => {
      try {
        const answer = JSON.parse(line)
        if ('mark' in answer) this.#waiting.get(answer.mark)?.()
        else this.onLoop(answer)
      } catch (error) {
        fail(error)
      }
    })
  }

  /** Their language is fixed as they start. They forget the turns that they are watching. */
  followPage() {
    if (!this.#child || this.#language === pageLanguage()) return
    this.stop()
    this.#starts -= 1
    this.start()
  }

  stop() {
    this.#child?.kill()
    this.#child = undefined
  }

  /** @param {object} message */
  send(message) {
    if (!this.#child) return
    if (this.#child.stdin.writableLength > MAX_BACKLOG_BYTES) this.#giveUp('they cannot keep up')
    else this.#child.stdin.write(`${JSON.stringify(message)}\n`)
  }

  /**
   * Until they have seen all that was sent, but no longer than `patienceMs`.
   * @param {number} patienceMs
   */
  async catchUp(patienceMs) {
    if (!this.#child) return
    const mark = this.#marks++
    let timer
    await new Promise((done) => {
      this.#waiting.set(mark, () => done(null))
      timer = setTimeout(done, patienceMs)
      this.send({ mark })
    })
    clearTimeout(timer)
    this.#waiting.delete(mark)
  }

  /** @param {unknown} why */
  #giveUp(why) {
    this.stop()
    const until = this.#starts < MAX_STARTS ? 'the next turn' : 'DSH restarts'
    warn(`turned off the guard until ${until}, since its detectors failed: ${explain(why)}`)
  }
}
