/** The plugin's own shapes that more than one file uses. */
declare namespace Triage {
  type Job = { root: string; sessions: string[] }
  type Why = 'continue' | 'restore' | 'resume'
  type Ending = 'interrupted' | 'stopped' | 'failed' | 'max-tokens'

  interface Config {
    python?: string
    enabled?: boolean
    restoreDelayMs?: number
    guard?: unknown
    thresholds?: Record<string, number>
    job?: Job
  }

  interface Setup {
    home: string
    root: string
    python?: string
    thresholds: Record<string, number>
  }

  /** What it takes to continue a session. */
  interface Session {
    id: string
    /** Where it can work, in DSH's order of preference. */
    directories: string[]
    parent?: string
    /** Its sub-agents that can be continued. */
    delegated: string[]
    preset?: string
    request?: DSH.RequestHeader
    endReason?: DSH.EndReason
    unread: DSH.Block[]
    isUnfinished: boolean
  }

  /** What the bar above the composer shows. DSH caches it, so a change needs a new `stateVersion`. */
  interface Standing {
    /** The seq of the last event that may have changed whether it can go on. */
    revision: number
    ending: Ending | null
    error: string
    restored: boolean
    nudge: string
  }

  /** The answer of cli/web_repair.py. Its strings may hold log text. */
  interface Examination {
    /** If there are none, there is nothing else either. */
    causes: { code: string; trouble: 'load' | 'send' | 'damage'; meaning: string; detail: string; remedy: string }[]
    /** Names the plan, if there is one. */
    plan: string | null
    steps: { summary: string; remarks: string }[]
    /** Why there is none. */
    reason: string
    loss: string
    quotes: { noun: string; text: string }[]
    needsDshStopped: boolean
    command: string
  }
}
