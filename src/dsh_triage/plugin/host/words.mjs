// The plugin's words, for DSH's process and for the page. They are written in ../words.py.
import { existsSync, readFileSync } from 'node:fs'
import { runPython } from './python.mjs'

/** From DSH's name for a language to dsh-triage's. */
const LANGUAGES = { en: 'en', zh: 'zh_CN' }

/** @type {Record<string, Record<string, string>>} */
export const WORDS = {}
/** @type {keyof typeof LANGUAGES} */
let current = 'en'
/** @type {Set<() => void>} */
const listeners = new Set()

/**
 * Only a copy has locale files. `plugin patch` runs the package where it lies, beside its Python.
 * @param {Triage.Setup} setup
 */
export async function loadWords(setup) {
  for (const [name, language] of Object.entries(LANGUAGES)) {
    const file = new URL(`../locale/${name}.json`, import.meta.url)
    WORDS[name] ??= JSON.parse(
      existsSync(file) ? readFileSync(file, 'utf8') : await runPython(setup, ['dsh_triage.plugin.words'], { language }),
    ).words
  }
}

/**
 * DSH chooses its language in the browser, so the page tells us.
 * @param {string} language
 */
export function speak(language) {
  current = language.startsWith('zh') ? 'zh' : 'en'
  for (const listener of listeners) listener()
}

/** @type {(listener: () => void) => DSH.Disposer} */
export function onLanguage(listener) {
  listeners.add(listener)
  return () => listeners.delete(listener)
}

/** As dsh-triage names it. */
export const pageLanguage = () => LANGUAGES[current]

/** @type {(key: string, fields?: Record<string, string>) => string} */
export const say = (key, fields = {}) => (WORDS[current]?.[key] ?? key).replace(/\{(\w+)\}/g, (_, name) => fields[name])
