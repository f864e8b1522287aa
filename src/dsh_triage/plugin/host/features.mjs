// DSH's plugin interfaces keep changing, so each feature stands or falls alone.

/** @type {(error: any) => string} */
export const explain = (error) =>
  error?.cause ? `${error.message}: ${explain(error.cause)}` : String(error?.message ?? error)

/** @type {(text: string) => string} */
export const oneLine = (text) => text.replace(/\p{Cc}+/gu, ' ')

/**
 * Into DSH's output. Its own logger shows nothing once it has started.
 * @param {string} message
 */
export function warn(message) {
  console.warn(`[dsh-triage] ${oneLine(message)}`)
}

/**
 * Runs `start` whenever DSH has all of `services`. If one is missing, or `start` fails, that is said in one line.
 * @param {DSH.Context} ctx
 * @param {string} name
 * @param {(keyof DSH.Services)[]} services
 * @param {(ctx: DSH.Context) => unknown} start
 * @param {() => boolean} isExpected Whether this profile ought to have the services.
 */
export function feature(ctx, name, services, start, isExpected = () => true) {
  ctx.inject(services, (inner) => {
    // Newer releases reject a registration where older ones throw.
    new Promise((done) => done(start(inner))).catch((error) => warn(`turned off ${name}: ${explain(error)}`))
  })
  untilStarted(ctx).then(() => {
    const missing = services.filter((service) => !ctx.get(service))
    if (missing.length && isExpected()) warn(`turned off ${name}: this DSH has no ${missing.join(' and no ')}`)
  })
}

/**
 * Never await this in `apply`, which it waits for.
 * @param {DSH.Context} ctx
 */
export async function untilStarted(ctx) {
  // Another plugin's failure is DSH's to report.
  await Promise.allSettled([ctx.get('loader')?.await()])
}
