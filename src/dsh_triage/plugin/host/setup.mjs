// Where this DSH keeps its sessions, and which Python has dsh-triage.
import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** @type {(ctx: DSH.Context, config: Triage.Config) => Triage.Setup} */
export function setupFrom(ctx, { python = installedPython(), thresholds, guard }) {
  const home = ctx.get('profileContext')?.home ?? resolve(process.env.DSH_HOME || join(homedir(), '.dsh'))
  const root = ctx.sessionPersistence.root ?? join(home, 'sessions')
  return { home, root, python, thresholds: thresholds ?? {}, isGuarded: guard === 'nudge' || guard === 'ask' }
}

/**
 * A later patch entry replaces a row's whole config, so each installed copy also records its Python.
 * @returns {string | undefined}
 */
function installedPython() {
  try {
    return JSON.parse(readFileSync(new URL('../installed.json', import.meta.url), 'utf8')).python
  } catch {
    return undefined
  }
}
