/**
 * The skills of one namespace, as a provider. It serves the newest release, or the one that it is pinned to.
 * @module
 */

import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import { type Discovery, OnWriteKey, PinKey, providerLayer, Rank, type SkillProvider } from "../../provider/Provider.js"
import { warning } from "../../skill/Diagnostic.js"
import { InvalidOptions, SkillUnavailable } from "../../skill/SkillError.js"
import { decodeOptions, withDefaultLimits } from "../../system/options.js"
import { ReleaseNotFound, toSourceError } from "./errors.js"
import { type Subscription, UNREACHABLE } from "./feed.js"
import { read } from "./format.js"
import { DEFAULT_NAMESPACE, NamespaceOptions, Options, SUBJECT } from "./options.js"
import { ownWritesOf } from "./ownWrites.js"
import type { Pool } from "./pool.js"
import { catchUp, emptyIndex, holdAt, type ReleaseIndex } from "./ReleaseIndex.js"
import { getSkill, listFiles, makeReadAhead, type ReadContext, readFile } from "./reader.js"
import { SkillDatabase } from "./SkillDatabase.js"

const discoveryOf = ({ pool, namespace }: ReadContext, { number, candidates }: ReleaseIndex): Discovery => {
  const where = `namespace "${namespace}" of ${pool.address}`
  if (number > 0) return { candidates, release: String(number), searched: [`release ${number} of ${where}`] }
  const diagnostics = [warning("namespace-unpublished", `Nothing has been published to ${where}.`)]
  return { candidates, diagnostics, searched: [where] }
}

const PIN_CHECK_TIMEOUT = "10 seconds"

/** A listing cannot fail, so a wrong pin is refused at the start. An outage is left for the first read to report. */
const checkPin = (pool: Pool, namespace: string, release: number): Effect.Effect<void, InvalidOptions> =>
  read(
    pool,
    (sql) => sql`SELECT FROM effect_skills.releases WHERE namespace = ${namespace} AND number = ${release}::bigint`
  ).pipe(
    Effect.match({ onSuccess: (rows) => rows.length === 0, onFailure: ({ reason }) => reason === "unmigrated" }),
    Effect.disconnect,
    Effect.timeoutTo({ duration: PIN_CHECK_TIMEOUT, onSuccess: (isMissing) => isMissing, onTimeout: () => false }),
    // A provider's Layer may be built where nothing can be interrupted, and then no timeout would end the wait.
    Effect.interruptible,
    Effect.flatMap((isMissing) =>
      isMissing
        ? new InvalidOptions({
            subject: SUBJECT,
            reason: `release: ${new ReleaseNotFound({ namespace, release }).message}`
          })
        : Effect.void
    )
  )

/** No release is news to a pinned reader. It only asks again when a read shows that its own has been pruned. */
const pinnedFeed: Effect.Effect<Subscription> = Effect.map(Queue.sliding<void>(1), (queue) => ({
  changes: Stream.fromQueue(queue),
  saw: () => Effect.void,
  nudge: Effect.asVoid(Queue.offer(queue, undefined))
}))

/** The skills of one namespace, on the shared `SkillDatabase`. */
export const layer = (options: NamespaceOptions = {}): Layer.Layer<SkillProvider, InvalidOptions, SkillDatabase> =>
  providerLayer(
    Effect.gen(function* () {
      const chosen = yield* decodeOptions(SUBJECT, NamespaceOptions, options)
      const { namespace = DEFAULT_NAMESPACE, release, limits: given } = chosen
      const { pool, subscribe } = yield* SkillDatabase
      if (release !== undefined) yield* checkPin(pool, namespace, release)
      const feed = subscribe && (yield* release === undefined ? subscribe(namespace) : pinnedFeed)
      const limits = withDefaultLimits(given)
      const context: ReadContext = { pool, namespace, limits, onStale: feed?.nudge ?? Effect.void }
      const saw = feed?.saw ?? (() => Effect.void)
      const lock = yield* Effect.makeSemaphore(1)
      const readAhead = makeReadAhead(context)
      let index = emptyIndex

      // Each cwd takes its turn: the first fetches what is new, and the others learn that nothing more is.
      const discover = Effect.gen(function* () {
        const update = yield* release === undefined
          ? Effect.onError(catchUp(pool, namespace, index), () => saw(UNREACHABLE))
          : holdAt(pool, namespace, release, index)
        index = update.index
        readAhead.follow(update)
        yield* saw(index.id)
        return discoveryOf(context, index)
      }).pipe(
        Effect.mapError((failure) =>
          failure._tag === "ReleaseNotFound"
            ? new SkillUnavailable({ reason: failure.message, permanent: true })
            : toSourceError(failure)
        ),
        lock.withPermits(1)
      )

      return {
        name: "postgres",
        rank: Rank.remote,
        discover: () => discover,
        get: (digest: string) => getSkill(context, digest),
        listResources: (digest: string) => listFiles(context, digest),
        readResource: (digest: string, path: string) => readFile(context, digest, path),
        text: readAhead.text,
        changes: feed?.changes,
        [OnWriteKey]: release === undefined ? ownWritesOf(pool).follow(namespace) : undefined,
        [PinKey]: (digest: string) => Effect.succeed({ digest: `sha256:${digest}`, locator: digest })
      }
    })
  )

/**
 * The skills of one namespace, on a pool of their own.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills"
 * import * as PostgresProvider from "effect-skills/postgres"
 *
 * const provider = PostgresProvider.layerUrl({ url: "postgres://localhost/skills", namespace: "acme" })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layerUrl = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  Layer.unwrapEffect(
    Effect.map(decodeOptions(SUBJECT, Options, options), ({ namespace, release, limits, ...database }) =>
      Layer.provide(layer({ namespace, release, limits }), SkillDatabase.layer(database))
    )
  )
