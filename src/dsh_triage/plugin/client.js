// The plugin's half in the browser: the bar above the composer, the repair card and the marks in the sidebar.
// DSH loads one script and no modules, so the words and the style come from host/page.mjs.
// Text from a log is only ever a child of an element, which React never reads as markup.
window.__ModuleLoader__.load({
  id: 'dsh-triage',
  factory(require) {
    const { createElement: h, useEffect, useRef, useState } = require('react')
    const NAME = 'dsh-triage'
    const SLOT_PATIENCE_MS = 30_000
    const LOOPS_MS = 2000
    const SHOWN_CHARACTERS = 50_000
    const DISMISSALS_KEPT = 200

    /** @typedef {import('react').ReactNode} Node */

    /** @type {string | undefined} */
    let language
    /** @type {DSH.Translate} */
    let t

    /** @type {(route: string, body?: object, signal?: AbortSignal) => Promise<any>} */
    async function call(route, body = {}, signal = undefined) {
      const headers = { 'content-type': 'application/json' }
      const request = { method: 'POST', headers, body: JSON.stringify({ ...body, language }), signal }
      const response = await fetch(`api/${NAME}/${route}`, request).catch(() => undefined)
      if (response?.ok) return response.json()
      throw new Error(response?.status === 400 ? (await response.json()).error : t('noAnswer'))
    }

    /**
     * Asks again whenever `occasion` or the language changes, and not at all while `occasion` is null.
     * @type {(route: string, body: object, occasion: string | null) => {found?: any, error?: string}}
     */
    function useAnswer(route, body, occasion) {
      const [answer, setAnswer] = useState({})
      useEffect(() => {
        setAnswer({})
        if (occasion === null) return
        const leaving = new AbortController()
        call(route, body, leaving.signal).then(
          (found) => setAnswer({ found }),
          (error) => leaving.signal.aborted || setAnswer({ error: error.message }),
        )
        return () => leaving.abort()
      }, [route, JSON.stringify(body), occasion, language])
      return answer
    }

    /** @type {(name: string, ...children: Node[]) => Node} */
    const box = (name, ...children) => h('div', { className: `${NAME}-${name}` }, ...children)

    /** @type {(text?: string) => Node} */
    const quiet = (text) => Boolean(text) && h('span', { className: 'dsh-triage-detail' }, text)

    /** @type {(words: Node[], ...controls: Node[]) => Node} */
    const line = (words, ...controls) => box('row', box('words', ...words), box('controls', ...controls))

    /** @type {(tone: string, title: string, detail?: string, ...controls: Node[]) => Node} */
    const row = (tone, title, detail, ...controls) =>
      h('div', { role: 'status', 'data-tone': tone }, line([h('strong', null, title), quiet(detail)], ...controls))

    /** @type {(key: string, onClick: () => unknown, isPrimary?: boolean) => Node} */
    const button = (key, onClick, isPrimary) =>
      h('button', { type: 'button', className: isPrimary ? 'dsh-triage-primary' : undefined, onClick }, t(key))

    /** A browser takes long to lay out millions of characters, so the rest of such a text is saved as a file. */
    function Whole(/** @type {{read: () => Promise<string>}} */ { read }) {
      const [text, setText] = useState('')
      function save() {
        const href = URL.createObjectURL(new Blob([text]))
        Object.assign(document.createElement('a'), { href, download: `${NAME}.txt` }).click()
        URL.revokeObjectURL(href)
      }
      const onToggle = () => text || read().then(setText, (error) => setText(error.message))
      const rest = text.length > SHOWN_CHARACTERS && line([quiet(t('whole.start'))], button('whole.save', save))
      const body = h('pre', null, text.slice(0, SHOWN_CHARACTERS) || t('working'))
      return h('details', { onToggle }, h('summary', null, t('whole')), rest, body)
    }

    /** @type {() => string[]} */
    const dismissed = () => JSON.parse(localStorage.getItem(`${NAME}.dismissed`) ?? '[]')

    /** @param {Triage.Notice & {sessionId: string}} props */
    function Notice({ id, tone, title, detail, whole, canQueue, sessionId }) {
      const [isGone, setGone] = useState(() => dismissed().includes(id))
      const [error, setError] = useState('')
      function dismiss() {
        localStorage.setItem(`${NAME}.dismissed`, JSON.stringify([...dismissed(), id].slice(-DISMISSALS_KEPT)))
        setGone(true)
      }
      const queue = () =>
        call('queue', { sessionId, messageId: id }).then(
          () => setGone(true),
          (error) => setError(error.message),
        )
      const controls = [canQueue && button('dropped.queue', queue), button('dismiss', dismiss)]
      const text = whole && box('body', h(Whole, { read: async () => whole }))
      return isGone ? null : h('section', null, row(tone, title, error || detail, ...controls), text)
    }

    /** The guard logs nothing of a loop unless it tells the model, so the page asks while a turn runs. */
    function useLoops(/** @type {string} */ sessionId, /** @type {boolean} */ isRunning) {
      const [loops, setLoops] = useState({ notices: /** @type {Triage.Notice[]} */ ([]), isGuarded: false })
      useEffect(() => {
        const ask = () => call('loops', { sessionId }).then(setLoops, () => {})
        ask()
        const timer = loops.isGuarded && setInterval(ask, isRunning ? LOOPS_MS : 5 * LOOPS_MS)
        return () => clearInterval(timer || undefined)
      }, [sessionId, isRunning, loops.isGuarded])
      return loops.notices
    }

    // Continuing

    /** @type {(event: KeyboardEvent, sessionId: string) => boolean} */
    function isEmptySubmit(event, sessionId) {
      const hasModifier = event.shiftKey || event.ctrlKey || event.altKey || event.metaKey
      // Safari ends a composition before it sends the Enter that ended it, and marks that only by this code.
      const isComposing = event.isComposing || event.keyCode === 229
      if (event.key !== 'Enter' || event.repeat || hasModifier || isComposing) return false
      // The + button opens a menu and leaves the focus in the empty box, where Enter then picks from that menu.
      if (document.querySelector('[data-trigger-menu]')) return false
      const input = event.target instanceof Element ? event.target.closest('[data-composer-input]') : null
      // A sub-agent's conversation can be open beside its parent's.
      const owner =
        input?.closest('[data-conversation-session]')?.getAttribute('data-conversation-session') ?? sessionId
      return input !== null && !input.textContent?.trim() && owner === sessionId
    }

    /** @param {Pick<DSH.DockProps, 'sessionId' | 'input'> & Triage.Bar} props */
    function ContinueBar({ sessionId, input, tone, title, detail, calls, isPrimary }) {
      const [refusal, setRefusal] = useState('')
      const isSent = useRef(false)
      const isBoxEmpty = !input.draft.trim() && input.attachmentIds.length === 0

      async function goOn() {
        if (isSent.current) return
        isSent.current = true
        const answer = await call('continue', { sessionId }).catch((error) => ({ refusal: error.message }))
        isSent.current = !answer.refusal
        setRefusal(answer.refusal ?? '')
      }

      useEffect(() => {
        /** @param {KeyboardEvent} event */
        function onKey(event) {
          if (!isBoxEmpty || !isEmptySubmit(event, sessionId)) return
          event.preventDefault()
          event.stopPropagation()
          goOn()
        }
        document.addEventListener('keydown', onKey, true)
        return () => document.removeEventListener('keydown', onKey, true)
      })

      const lines = calls.map(({ label, text }) => h('p', null, quiet(label), ' ', h('code', null, text)))
      if (refusal) lines.push(h('p', null, refusal))
      const head = row(tone, title, detail, button('continue', goOn, isPrimary))
      return h('section', null, head, lines.length > 0 && box('body', ...lines))
    }

    // Repairing

    /** A page keeps what it knew of a session, and has no public way to forget it. So each tab is loaded again. */
    const changes = new BroadcastChannel(NAME)
    /** @type {(sessionId: string) => void} */
    let openSession = () => location.reload()
    const outdated = new Set()
    /** @type {Map<string, number>} How many times each session that this page has shown is on the screen now. */
    const shown = new Map()
    changes.onmessage = ({ data }) => (shown.get(data) ? location.reload() : shown.has(data) && outdated.add(data))

    /** @type {(sessionId: string) => string} */
    const receiptKey = (sessionId) => `${NAME}.receipt.${sessionId}`

    /** @type {(route: string, sessionId: string, body: object) => Promise<void>} */
    async function change(route, sessionId, body) {
      const answer = await call(route, { sessionId, ...body })
      localStorage.setItem(receiptKey(answer.newSession ?? sessionId), JSON.stringify({ route, ...answer }))
      if (answer.newSession) return openSession(answer.newSession)
      changes.postMessage(sessionId)
      location.reload()
    }

    /** @param {{sessionId: string, receipt: Triage.Receipt, onClose: () => void}} props */
    function Receipt({ sessionId, receipt: { route, error, undo, remarks }, onClose }) {
      const [news, setNews] = useState('')
      function takeBack() {
        setNews(t('working'))
        change('undo', sessionId, { undo }).catch((error) => setNews(error.message))
      }
      const controls = [undo && news !== t('working') && button('undo', takeBack), button('dismiss', onClose)]
      const title = t(`${route}.${error ? 'failed' : 'done'}`)
      return h('section', null, row(error ? 'error' : 'success', title, news || error || remarks, ...controls))
    }

    /** @type {(found: Triage.Examination) => Node[]} */
    function causesAndPlan({ causes, plan, steps, reason, missing }) {
      const items = steps.map(({ summary, remarks }) => h('li', null, summary, ' ', quiet(remarks)))
      const next = plan ? [h('h4', null, t('repair.plan')), h('ul', null, ...items)] : []
      const remedies = plan ? [] : causes.map(({ remedy }) => h('p', null, remedy))
      const details = [...causes.map(({ exactly, detail }) => `${exactly}\n${detail}`), reason].join('\n\n').trim()
      return [
        ...causes.map(({ meaning }) => h('p', null, meaning)),
        ...next,
        ...remedies,
        missing && h('p', null, missing),
        h('details', null, h('summary', null, t('details')), h('pre', null, details)),
      ]
    }

    /** @type {(sessionId: string, found: Triage.Examination) => Node[]} */
    const losses = (sessionId, { plan, loss, quotes, moreQuotes }) => [
      h('h4', null, loss),
      ...quotes.map(({ about, text, isWhole }, quote) => {
        const read = async () => (await call('quote', { sessionId, plan, quote })).text
        return h('blockquote', null, h('div', null, quiet(about)), text, !isWhole && h(Whole, { read }))
      }),
      moreQuotes && h('p', null, moreQuotes),
    ]

    /** @param {{sessionId: string, found: Triage.Examination, hasFailed: boolean, onRefusal: (error: string) => void}} props */
    function RepairCard({ sessionId, found, hasFailed, onRefusal }) {
      const [stage, setStage] = useState('offered')
      const isLossy = found.loss !== ''

      /** @type {(route: string) => () => void} */
      const apply = (route) => () => {
        setStage('working')
        change(route, sessionId, { plan: found.plan, allowLoss: isLossy }).catch((error) => onRefusal(error.message))
      }

      /** @type {(body: Node[], note?: string, ...controls: Node[]) => Node} */
      function card(body, note, ...controls) {
        const title = t(`trouble.${found.causes[0].trouble}`)
        const head = row('error', title, '', stage === 'offered' && button('dismiss', () => setStage('dismissed')))
        return h(
          'section',
          { 'aria-label': title },
          head,
          box('body', ...body),
          note && line([quiet(note)], ...controls),
        )
      }

      const told = causesAndPlan(found)
      const cancel = button('cancel', () => setStage('offered'))
      const isLastResort = found.offersHandover || hasFailed
      const handover = isLastResort && button('handover', () => setStage('handover'))
      if (stage === 'dismissed') return null
      if (stage === 'working') return card(told, t('working'))
      if (stage === 'handover')
        return card(
          [h('p', null, t('handover.about'))],
          t('sure'),
          button('handover.confirm', apply('handover'), true),
          cancel,
        )
      // Cancel lies where Repair was, so that a double click loses nothing.
      if (stage === 'asking')
        return card(losses(sessionId, found), t('repair.sure'), button('repair.confirm', apply('repair'), true), cancel)
      if (found.needsDshStopped) {
        const advice = [h('p', null, found.advice), h('pre', { className: 'dsh-triage-command' }, found.command)]
        return card([...told, ...(isLossy ? losses(sessionId, found) : []), ...advice], t('repair.none'), handover)
      }
      if (!found.plan) return card(told, t('repair.none'), handover)
      const start = button('repair', isLossy ? () => setStage('asking') : apply('repair'), true)
      return card(told, t(isLossy ? 'repair.lossy' : 'repair.safe'), handover, start)
    }

    // The bar above the composer

    /** @param {DSH.DockProps} props */
    function SessionDock({ sessionId, session, input, useProjection }) {
      const { ending = null, error: turnError = '', revision = 0 } = useProjection('dshTriage') ?? {}
      const dshOffersContinue = useProjection('conversationContinuation') != null
      const [refusals, setRefusals] = useState(/** @type {string[]} */ ([]))
      /** @type {[Triage.Receipt | null, (receipt: null) => void]} */
      const [receipt, setReceipt] = useState(() => JSON.parse(localStorage.getItem(receiptKey(sessionId)) ?? 'null'))
      function closeReceipt() {
        localStorage.removeItem(receiptKey(sessionId))
        setReceipt(null)
      }
      useEffect(() => void (session.running && closeReceipt()), [session.running])
      useEffect(() => {
        if (outdated.has(sessionId)) location.reload()
        shown.set(sessionId, (shown.get(sessionId) ?? 0) + 1)
        return () => void shown.set(sessionId, (shown.get(sessionId) ?? 1) - 1)
      }, [sessionId])

      const isBroken = session.openState === 'error'
      const isOpen = session.openState === 'open' && !session.blank
      const isIdle = isOpen && !session.running
      // A turn that got an answer shows that all is well, so only an opening or a failure is an occasion to look.
      const hasRun = useRef(false)
      hasRun.current ||= session.running
      const hasFailed = isBroken || ending === 'failed' || Boolean(session.promptError ?? session.lastAgentError)
      const isSuspect = isBroken || (isIdle && (hasFailed || !hasRun.current))
      const examination = useAnswer(
        'examine',
        { sessionId, hasFailed },
        isSuspect ? `${revision} ${refusals.length}` : null,
      )
      /** @type {{found?: Triage.Situation}} */
      const { found: situation } = useAnswer(
        'situation',
        { sessionId },
        isOpen ? `${revision} ${ending} ${isIdle}` : null,
      )
      const notices = [...(situation?.notices ?? []), ...useLoops(sessionId, session.running)]
      const hasTrouble = Boolean(examination.found?.causes.length)

      /** @type {Triage.Bar} */
      const bar = { tone: 'warning', title: '', detail: '', calls: situation?.calls ?? [], isPrimary: !hasTrouble }
      if (ending === 'failed' && receipt?.route === 'repair' && !receipt.error) bar.title = t('ending.repaired')
      else if (ending === 'failed') Object.assign(bar, { tone: 'error', detail: hasTrouble ? '' : turnError })
      bar.title ||= ending ? t(`ending.${ending}`) : situation?.hasFallenSubagents ? t('ending.subagent') : ''

      /** @type {(title: string, detail?: string) => Node} */
      const failure = (title, detail) => h('section', null, row('error', t(title), detail))
      const card = {
        sessionId,
        found: examination.found,
        hasFailed: refusals.length > 0 || Boolean(receipt?.error),
        onRefusal: (/** @type {string} */ refusal) => setRefusals([refusal, ...refusals]),
      }
      return h(
        'div',
        { className: NAME },
        receipt && h(Receipt, { sessionId, receipt, onClose: closeReceipt }),
        notices.map((notice) => h(Notice, { key: notice.id, ...notice, sessionId })),
        refusals[0] && hasTrouble && failure('nothingChanged', refusals[0]),
        hasFailed &&
          examination.error &&
          examination.error !== t('noAnswer') &&
          failure('examining.failed', examination.error),
        isBroken && !examination.found && !examination.error && failure('examining'),
        hasTrouble && h(RepairCard, card),
        isIdle && bar.title && !dshOffersContinue && h(ContinueBar, { key: revision, sessionId, input, ...bar }),
      )
    }

    /** @param {DSH.DockProps} props */
    const Dock = (props) => h(SessionDock, { key: props.sessionId, ...props })

    // The sidebar

    /** @type {Promise<{ids: string[]}> | undefined} */
    let asking

    /**
     * DSH shows its own mark while a session runs, so this is made anew after each turn.
     * @param {{sessionId: string}} props
     */
    function Mark({ sessionId }) {
      const [isInterrupted, setInterrupted] = useState(false)
      useEffect(() => {
        asking ??= call('interrupted').finally(() => {
          asking = undefined
        })
        asking.then(({ ids }) => setInterrupted(ids.includes(sessionId)), report('the marks in the sidebar'))
      }, [sessionId])
      const label = t('mark')
      return (
        isInterrupted && h('span', { className: 'dsh-triage-mark', role: 'img', 'aria-label': label, title: label })
      )
    }

    // Starting

    /** @type {(name: string) => (error: Error) => void} */
    const report = (name) => (error) => console.warn(`[${NAME}] turned off ${name}: ${error.message}`)

    /** @type {<Props>(ctx: DSH.PageContext, name: string, slot: string, component: import('react').FunctionComponent<Props>) => void} */
    function fill(ctx, name, slot, component) {
      const timer = setTimeout(report(name), SLOT_PATIENCE_MS, new Error(`this DSH has no slot ${slot}`))
      ctx.effect(() => () => clearTimeout(timer))
      ctx.slots.inject(slot, () => {
        clearTimeout(timer)
        return ctx.slots.register({ name: slot, id: NAME, order: 30, locale: NAME }, component)
      })
    }

    /** @param {DSH.PageContext} ctx */
    async function start(ctx) {
      t = ctx.locale.bind(NAME)
      const { words, style } = await call('assets')
      ctx.effect(() => ctx.locale.register(NAME, words))
      ctx.effect(() => {
        const sheet = document.head.appendChild(Object.assign(document.createElement('style'), { textContent: style }))
        return () => sheet.remove()
      })
      function tellLanguage() {
        language = ctx.locale.getSnapshot().active
        call('language').catch(report('its choice of language'))
      }
      tellLanguage()
      ctx.effect(() => ctx.locale.subscribe(tellLanguage))
      fill(ctx, 'the bar above the composer', 'conversation.input.dock', Dock)
      fill(ctx, 'the marks in the sidebar', 'sidebar.session.row.leading', Mark)
      ctx.inject(['uiWorkspace', 'sessions'], ({ uiWorkspace, sessions: { list } }) => {
        // DSH announces a new session to the page by another way than its answer to us.
        openSession = (id) => {
          const stop = list.subscribe(open)
          function open() {
            if (!list.getSnapshot().byId[id]) return
            stop()
            uiWorkspace.openSession(id)
          }
          open()
        }
      })
    }

    // Nothing is required up front, so that a missing service cannot hold up DSH's page.
    return {
      inject: [],
      apply(ctx) {
        const timer = setTimeout(report('its part of the web UI'), SLOT_PATIENCE_MS, new Error('no slots or no locale'))
        ctx.effect(() => () => clearTimeout(timer))
        ctx.inject(['slots', 'locale'], (inner) => {
          clearTimeout(timer)
          start(inner).catch(report('its part of the web UI'))
        })
      },
    }
  },
})
