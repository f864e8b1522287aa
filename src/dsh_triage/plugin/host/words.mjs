// The plugin's words, for DSH's process and for the page.
import { readFileSync } from 'node:fs'

/** @type {(language: string) => Record<string, string>} */
const wordsIn = (language) =>
  JSON.parse(readFileSync(new URL(`../locale/${language}.json`, import.meta.url), 'utf8')).words

export const WORDS = { en: wordsIn('en'), zh: wordsIn('zh') }
let current = WORDS.en

/**
 * DSH chooses its language in the browser, so the page tells us.
 * @param {string} language
 */
export function speak(language) {
  current = language.startsWith('zh') ? WORDS.zh : WORDS.en
}

/** @type {(key: string) => string} */
export const say = (key) => current[key]
