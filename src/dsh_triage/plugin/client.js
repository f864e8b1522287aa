// The plugin's half in the browser: the bar above the composer, the repair card and the marks in the sidebar.
// DSH loads one script and no modules, so the words and the style come from host/page.mjs.
// Text from a log is only ever a child of an element, which React never reads as markup.
window.__ModuleLoader__.load({
  id: 'dsh-triage',
  factory(require) {
    const { createElement: h, useEffect, useRef, useState } = require('react')
    const NAME = 'dsh-triage'
    const SLOT_PATIENCE_MS = 30_000

    /** @typedef {import('react').ReactNode} Node */

    /** @type {(route: string, body?: object, signal?: AbortSignal) => Promise<any>} */
    async function call(route, body = {}, signal = undefined) {
      const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
      const response = await fetch(`api/${NAME}/${route}`, { ...request, signal })
      if (response.ok) return response.json()
      throw new Error(response.status === 400 ? (await response.json()).error : `DSH answered ${response.status}`)
    }

    /** @type {(tone: string, title: string, detail: string, ...controls: Node[]) => Node} */
    function row(tone, title, detail, ...controls) {
      const dot = h('span', { className: 'dsh-triage-dot', 'data-tone': tone })
      const words = [h('strong', null, title), quiet(detail)]
      return h('div', { className: 'dsh-triage-row', role: 'status' }, dot, ...words, ...controls)
    }

    /** @type {(text: string) => Node} */
    const quiet = (text) => h('span', { className: 'dsh-triage-detail' }, text)

    /** @type {(label: string, onClick: () => void, options?: {isPrimary?: boolean}) => Node} */
    function button(label, onClick, { isPrimary } = {}) {
      const className = isPrimary ? 'dsh-triage-primary' : undefined
      return h('button', { type: 'button', className, onClick }, label)
    }

    /** @param {{tone: string, title: string, detail: string, t: DSH.Translate}} props */
    function Notice({ tone, title, detail, t }) {
      const [isDismissed, setDismissed] = useState(false)
      const dismiss = button(t('dismiss'), () => setDismissed(true))
      return isDismissed ? null : row(tone, title, detail, dismiss)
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
      const box = event.target instanceof Element ? event.target.closest('[data-composer-input]') : null
      // A sub-agent's conversation can be open beside its parent's.
      const owner = box?.closest('[data-conversation-session]')?.getAttribute('data-conversation-session') ?? sessionId
      return box !== null && !box.textContent?.trim() && owner === sessionId
    }

    /** @param {Pick<DSH.DockProps, 'sessionId' | 'input' | 't'> & {standing: Triage.Standing, hasTrouble: boolean}} props */
    function ContinueBar({ sessionId, input, standing, hasTrouble, t }) {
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

      return row(
        standing.ending === 'failed' ? 'error' : 'warning',
        t(`ending.${standing.ending}`),
        refusal || (hasTrouble ? '' : standing.error),
        button(t('continue'), goOn, { isPrimary: !hasTrouble }),
      )
    }

    // Repairing

    /**
     * Asks again whenever `occasion` changes, and not at all while it is null.
     * @type {(sessionId: string, occasion: string | null) => {found?: Triage.Examination, error?: string}}
     */
    function useExamination(sessionId, occasion) {
      const [answer, setAnswer] = useState({})
      useEffect(() => {
        setAnswer({})
        if (occasion === null) return
        const leaving = new AbortController()
        call('examine', { sessionId }, leaving.signal).then(
          (found) => setAnswer({ found }),
          (error) => leaving.signal.aborted || setAnswer({ error: error.message }),
        )
        return () => leaving.abort()
      }, [sessionId, occasion])
      return answer
    }

    /** @type {(sessionId: string) => string} */
    const receiptKey = (sessionId) => `${NAME}.repaired.${sessionId}`

    /**
     * How a repair went, from before the page was loaded again.
     * @param {{sessionId: string, t: DSH.Translate}} props
     */
    function Receipt({ sessionId, t }) {
      const [error] = useState(() => sessionStorage.getItem(receiptKey(sessionId)))
      useEffect(() => sessionStorage.removeItem(receiptKey(sessionId)), [sessionId])
      if (error === null) return null
      if (error) return h(Notice, { tone: 'error', title: t('repair.failed'), detail: error, t })
      return h(Notice, { tone: 'success', title: t('repair.done'), detail: t('repair.undo'), t })
    }

    /** @type {(found: Triage.Examination, t: DSH.Translate) => Node[]} */
    function causesAndPlan({ causes, plan, steps, reason }, t) {
      const told = causes.map(({ code, meaning, detail }) => {
        // Python says it in English. For a word that it lacks, DSH gives back the key.
        const translation = t(`cause.${code}`)
        return h('p', null, translation === `cause.${code}` ? meaning : translation, h('br'), quiet(detail))
      })
      if (!plan) return [...told, ...causes.map(({ remedy }) => h('p', null, remedy)), h('p', null, quiet(reason))]
      const items = steps.map(({ summary, remarks }) => h('li', null, summary, ' ', quiet(remarks)))
      return [...told, h('h4', null, t('repair.plan')), h('ul', null, ...items)]
    }

    /** @type {(found: Triage.Examination, t: DSH.Translate) => Node[]} */
    const losses = ({ loss, quotes }, t) => [
      h('h4', null, t('repair.loses')),
      h('p', null, loss),
      ...quotes.map(({ noun, text }) => h('blockquote', null, quiet(`${noun}: `), text)),
    ]

    /** @param {{sessionId: string, found: Triage.Examination, onRefusal: (error: string) => void, t: DSH.Translate}} props */
    function RepairCard({ sessionId, found, onRefusal, t }) {
      const [stage, setStage] = useState('offered')
      const isLossy = found.loss !== ''

      async function apply() {
        setStage('working')
        try {
          const { error } = await call('repair', { sessionId, plan: found.plan, allowLoss: isLossy })
          sessionStorage.setItem(receiptKey(sessionId), error ?? '')
          // The page keeps what it knew of the session, and has no public way to forget it.
          location.reload()
        } catch (error) {
          onRefusal(/** @type {Error} */ (error).message)
        }
      }

      /** @type {(note: string, ...controls: Node[]) => Node} */
      const foot = (note, ...controls) => h('div', { className: 'dsh-triage-row' }, quiet(note), ...controls)
      /** @type {(body: Node[], footer?: Node) => Node} */
      function card(body, footer) {
        const title = t(`trouble.${found.causes[0].trouble}`)
        const dismiss = stage === 'offered' && button(t('dismiss'), () => setStage('dismissed'))
        const parts = [row('error', title, '', dismiss), h('div', { className: 'dsh-triage-body' }, ...body), footer]
        return h('section', { 'aria-label': title }, ...parts)
      }

      const told = causesAndPlan(found, t)
      if (stage === 'dismissed') return null
      if (found.needsDshStopped) {
        const advice = [h('p', null, t('repair.stopDsh')), h('pre', null, found.command)]
        return card([...told, ...(isLossy ? losses(found, t) : []), ...advice])
      }
      if (!found.plan) return card(told, foot(t('repair.none')))
      if (stage === 'working') return card(told, foot(t('repair.working')))
      if (stage === 'asking') {
        // Cancel lies where Repair was, so that a double click loses nothing.
        const cancel = button(t('repair.cancel'), () => setStage('offered'))
        return card(
          losses(found, t),
          foot(t('repair.sure'), button(t('repair.confirm'), apply, { isPrimary: true }), cancel),
        )
      }
      const start = button(t('repair'), isLossy ? () => setStage('asking') : apply, { isPrimary: true })
      return card(told, foot(t(isLossy ? 'repair.lossy' : 'repair.safe'), start))
    }

    // The bar above the composer

    /** @param {DSH.DockProps} props */
    function SessionDock({ sessionId, session, input, useProjection, t }) {
      const standing = useProjection('dshTriage')
      const [refusals, setRefusals] = useState(/** @type {string[]} */ ([]))
      const isBroken = session.openState === 'error'
      const isIdle = session.openState === 'open' && !session.running && !session.blank
      // A turn that got an answer shows that all is well, so only an opening or a failure is an occasion to look.
      const hasRun = useRef(false)
      hasRun.current ||= session.running
      const hasFailed = standing?.ending === 'failed' || Boolean(session.promptError ?? session.lastAgentError)
      const isSuspect = isBroken || (isIdle && (hasFailed || !hasRun.current))
      const { found, error } = useExamination(sessionId, isSuspect ? `${standing?.revision} ${refusals.length}` : null)

      /** @type {(key: string, tone: string, title: string, detail?: string) => Node} */
      const notice = (key, tone, title, detail = '') => h(Notice, { key, tone, title: t(title), detail, t })
      /** @param {string} refusal */
      const onRefusal = (refusal) => setRefusals([refusal, ...refusals])
      const hasTrouble = Boolean(found?.causes.length)
      return h(
        'div',
        { className: NAME },
        !hasRun.current && h(Receipt, { sessionId, t }),
        standing?.restored && notice('restored', 'success', 'restored'),
        standing?.nudge && notice(standing.nudge, 'warning', 'nudged', standing.nudge),
        refusals[0] && notice(`refusal ${refusals.length}`, 'error', 'repair.failed', refusals[0]),
        isBroken && !found && row('error', t(error ? 'examining.failed' : 'examining'), error ?? ''),
        found && hasTrouble && h(RepairCard, { sessionId, found, onRefusal, t }),
        isIdle &&
          standing?.ending &&
          h(ContinueBar, { key: standing.revision, sessionId, input, standing, hasTrouble, t }),
      )
    }

    /** @param {DSH.DockProps} props */
    const Dock = (props) => h(SessionDock, { key: props.sessionId, ...props })

    // The sidebar

    /** @type {Promise<{ids: string[]}> | undefined} */
    let asking

    /**
     * DSH shows its own mark while a session runs, so this is made anew after each turn.
     * @param {{sessionId: string, t: DSH.Translate}} props
     */
    function Mark({ sessionId, t }) {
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
      const { words, style } = await call('assets')
      ctx.effect(() => ctx.locale.register(NAME, words))
      ctx.effect(() => {
        const sheet = document.head.appendChild(Object.assign(document.createElement('style'), { textContent: style }))
        return () => sheet.remove()
      })
      let told = ''
      function tellLanguage() {
        const { active } = ctx.locale.getSnapshot()
        if (active !== told) call('language', { language: active }).catch(report('its choice of language'))
        told = active
      }
      tellLanguage()
      ctx.effect(() => ctx.locale.subscribe(tellLanguage))
      fill(ctx, 'the bar above the composer', 'conversation.input.dock', Dock)
      fill(ctx, 'the marks in the sidebar', 'sidebar.session.row.leading', Mark)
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
