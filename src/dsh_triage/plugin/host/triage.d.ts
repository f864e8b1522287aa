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
    isGuarded: boolean
  }

  /** What it takes to continue a session. */
  interface Session {
    id: string
    events: readonly DSH.Event[]
    /** Where it can work, in DSH's order of preference. */
    directories: string[]
    parent?: string
    /** Its sub-agents that can be continued, and that it has not heard back from. */
    awaited: string[]
    preset?: string
    request?: DSH.RequestHeader
    /** The model of its last request, unless another has been chosen since. */
    route?: DSH.CallConfig
    endReason?: DSH.EndReason
    /** A turn that is still open counts as interrupted. */
    ending: Ending | null
    endedAt: number
    unread: DSH.Block[]
    isUnfinished: boolean
  }

  /** What the bar above the composer shows. DSH caches it, so a change needs a new `stateVersion`. */
  interface Standing {
    /** The seq of the last event that may have changed whether it can go on. */
    revision: number
    ending: Ending | null
    error: string
  }

  /** A line above the composer. Once dismissed, one with the same `id` is not shown again. */
  interface Notice {
    id: string
    tone: string
    title: string
    detail?: string
    /** A text to show on request. */
    whole?: string
    /** Whether `id` is that of a prompt which can be queued again. */
    canQueue?: boolean
  }

  interface Situation {
    /** Those that the last turn was cut off in. */
    calls: { label: string; text: string }[]
    hasFallenSubagents: boolean
    notices: Notice[]
  }

  /** The answer of cli/web_repair.py, from reports/card.py. Its strings may hold log text. */
  interface Examination {
    /** If there are none, there is nothing else either. */
    causes: {
      code: string
      trouble: 'load' | 'send' | 'damage'
      meaning: string
      exactly: string
      detail: string
      remedy: string
    }[]
    /** Names the plan, if there is one. */
    plan: string | null
    steps: { summary: string; remarks: string }[]
    /** Why there is none. */
    reason: string
    /** What the repair takes away, and what was gone before it. */
    loss: string
    missing: string
    quotes: { about: string; text: string; isWhole: boolean }[]
    moreQuotes: string
    offersHandover: boolean
    needsDshStopped: boolean
    advice: string
    command: string
  }

  /** How a change went. The page keeps it until the user dismisses it or goes on. */
  interface Receipt {
    route: 'repair' | 'undo' | 'handover'
    error?: string
    remarks?: string
    /** Names the change. */
    undo?: string
  }

  interface Bar {
    tone: string
    title: string
    detail: string
    calls: Situation['calls']
    isPrimary: boolean
  }
}
