/** The parts of DSH that the plugin uses. What is optional here is missing from some release. */
declare namespace DSH {
  type Disposer = () => unknown
  type Block = { type: string; text?: string }
  type Source = { kind: string; plugin?: string; rpcId?: string; form?: string; summary?: string }
  type Message = { id: string; role: string; content: Block[]; source: Source }
  // biome-ignore lint/suspicious/noExplicitAny: each of some sixty event types has its own payload
  type Event = { type: string; seq: number; time: number; data: any; surfaceOp?: string }
  type EndReason = { kind: string; reason?: { kind: string } }
  type CallConfig = { provider?: string; model?: string; reasoningEffort?: string; maxTokens?: number }
  type RequestHeader = { config: CallConfig; adapterDefaults?: { maxTokens?: boolean }; tools?: { name: string }[] }
  type Chunk = { type: string; index: number; text?: string }
  type Frame =
    | { type: 'start'; turn: number; step: number }
    | { type: 'chunk'; chunk: Chunk }
    | { type: 'end'; outcome: { kind: 'committed' | 'abandoned' } }
  type TurnPreview = { turn: number; prompt: string; response: string }
  type Checkpoint = {
    identity: { createdAt: number }
    rows: Record<string, { seq: number; val?: { turns?: TurnPreview[] } }>
  }
  type Goal = {
    id: string
    revision: number
    phase: string
    activation: string
    roundsStarted: number
    maxGoalRounds: number
  }
  type Decision = { kind: 'enter'; messages: Message[] } | { kind: 'reject' }
  type Execution = { name: string; arguments?: Record<string, unknown>; agent?: Agent; signal: AbortSignal }

  interface Header {
    id: string
    version: number
    createdAt: number
    cwd?: string
    origin?: string
    parentSession?: string
    agentPreset?: string
  }

  interface Session {
    id: string
    seq: number
    header: Header
    requestHeader(): RequestHeader | undefined
    snapshotEvents(): readonly Event[]
    deriveMessages(): Message[]
    append(type: string, data: object, intent: { surfaceOp: 'append' }): unknown
    ownEvents?(): readonly Event[]
  }

  interface Agent {
    id: string
    status: 'idle' | 'running'
    session: Session
    ctx: Context
    inbox: {
      nextTurn: readonly Message[]
      nextStep: readonly Message[]
      append(target: 'next-turn', message: Message): void
      prepend(target: 'next-turn', message: Message): void
    }
    steer(message: Message): void
    inject(message: Message): void
    cancel(cause: { kind: string }, options?: { keepInbox: boolean }): void
    whenIdle(): Promise<void>
  }

  interface LogHandle {
    header: Header
    inheritedEventCount: number
    read(): Promise<{ events: readonly Event[] }>
    append(events: Event[]): Promise<void>
    close(): Promise<void>
  }

  interface Tool {
    name: string
    description: string
    parameters: object
    output: { schema: object; render(args: unknown, value: { report?: string }): Block[] }
    execute(args: Record<string, unknown> | undefined, exec: Execution): Promise<object>
  }

  interface Projection<State> {
    key: string
    stateVersion: number
    stateSchema: object
    init(): State
    apply(state: State, event: Event): State
    wire: { viewSchema: object; view(state: State): unknown }
  }

  interface Route {
    path: string
    methods: string[]
    requestBody: 'buffered'
    fetch(request: Request): Promise<Response>
  }

  interface Services {
    agentDefaultModel: { currentSelection(): CallConfig }
    agentPresets: { resolve(id?: string): Promise<{ id: string }>; mount(ctx: Context, id: string): Promise<unknown> }
    agents: {
      get(id: string): Agent | undefined
      list(): Agent[]
      resume(options: {
        resumeSessionId: string
        agentOptions: CallConfig
        setup(ctx: Context): Promise<void>
      }): Promise<{ agent: Agent }>
    }
    appReady: { onReady(listener: () => void): Disposer }
    commands: {
      register(command: { name: string; description: string; handler(call: { agent: Agent }): Promise<object> }): void
    }
    connection: { fetch: { register(route: Route): void } }
    goals: { get(agent: Agent): Goal | undefined; resume(agent: Agent, goal: { id: string; revision: number }): void }
    llm: { resolveCallConfig(config: CallConfig): Promise<unknown> }
    loader: { await(): Promise<void> }
    profileContext: { home: string }
    sessionController: { resolveAgent?(id: string): Promise<{ agent: Agent } | { error: Error }> }
    sessionPersistence: {
      root?: string
      stat(id: string): Promise<object | undefined>
      open(id: string, access: 'read' | 'write'): Promise<LogHandle>
    }
    sessionProjectionCache: {
      write(session: Session): Promise<void>
      table?: {
        entries(): Iterable<[string, Checkpoint]>
        get(id: string): Checkpoint | undefined
        put(id: string, record: Checkpoint): Promise<void>
      }
    }
    sessionProjections: { register<State>(projection: Projection<State>): unknown }
    sessions: { get(id: string): Session | undefined; flush(session: Session): Promise<boolean> }
    subagents: {
      prompt(request: object, signal: AbortSignal): Promise<unknown>
      waitForChildren?(agent: Agent): Promise<boolean>
      drainDescendants?(agents: Agent[]): Promise<void>
    }
    tools: {
      register(tool: Tool): void
      get(name: string): Tool | undefined
      restrict(filter: { allow: string[] }): void
    }
    userQuestions: { ask(request: object): Promise<{ answers: { selected: string[]; custom?: string }[] }> }
    webServer: object
    workspaceRegistry: { create(folder: string): Promise<{ attachSession(id: string): Promise<void> }> }
  }

  interface Listeners {
    'agent/assistant-stream'(news: { agent: Agent; frame: Frame }): void
    'agent/created'(news: { agent: Agent }): void
    'agent/pre-step'(
      news: { agent: Agent; step: number; signal: AbortSignal },
      next: () => Promise<Decision>,
    ): Promise<Decision>
    'agent/request-error'(
      news: { agent: Agent; turn: number; step: number; failure: { code: string }; signal: AbortSignal },
      next: () => Promise<object | undefined>,
    ): Promise<object | undefined>
    'domain/changed'(change: { key: string; value?: Checkpoint }): void
    'session/event'(session: Session, event: Event): void
    'tools/pre-execute'(exec: Execution, next: () => unknown): unknown
  }

  /** A service is a property only where it was injected. `get` finds any. */
  interface Context extends Services {
    root: Context
    fiber?: { parent?: Context; _disposables?: Iterable<Disposer> }
    get<Name extends keyof Services>(name: Name): Services[Name] | undefined
    on<Name extends keyof Listeners>(name: Name, listener: Listeners[Name], options?: { prepend: true }): Disposer
    inject(services: (keyof Services)[], start: (ctx: Context) => void): void
    effect(start: () => Disposer): void
  }

  /** What the browser's half is given. */
  interface PageContext {
    inject(services: string[], start: (ctx: PageContext) => void): void
    effect(start: () => Disposer): void
    slots: {
      inject(slot: string, start: () => Disposer): void
      register<Props>(
        entry: { name: string; id: string; order: number; locale: string },
        component: import('react').FunctionComponent<Props>,
      ): Disposer
    }
    sessions: { list: { getSnapshot(): { byId: Record<string, object> }; subscribe(listener: () => void): Disposer } }
    uiWorkspace: { openSession(id: string): void }
    locale: {
      register(namespace: string, words: Record<string, Record<string, string>>): Disposer
      bind(namespace: string): Translate
      getSnapshot(): { active: string }
      subscribe(listener: () => void): Disposer
    }
  }

  type Translate = (key: string) => string

  interface DockProps {
    sessionId: string
    session: {
      running: boolean
      blank: boolean
      openState: string
      lastAgentError: string | null
      promptError: unknown
    }
    input: { draft: string; attachmentIds: readonly string[] }
    useProjection(key: 'dshTriage'): Triage.Standing | undefined
    useProjection(key: 'conversationContinuation'): number | null | undefined
  }
}

interface Window {
  __ModuleLoader__: {
    load(module: {
      id: string
      factory(require: (name: 'react') => typeof import('react')): {
        inject: string[]
        apply(ctx: DSH.PageContext): void
      }
    }): void
  }
}
