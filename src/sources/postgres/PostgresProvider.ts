/**
 * The skills of one namespace, as a provider. It serves the newest release.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Discovery, PinKey, providerLayer, Rank, type SkillProvider } from "../../provider/Provider.js"
import { warning } from "../../skill/Diagnostic.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions, withDefaultLimits } from "../../system/options.js"
import { toSourceError } from "./errors.js"
import { UNREACHABLE } from "./feed.js"
import { DEFAULT_NAMESPACE, NamespaceOptions, Options, SUBJECT } from "./options.js"
import { catchUp, emptyIndex, type ReleaseIndex } from "./ReleaseIndex.js"
import { getSkill, listFiles, makeReadAhead, type ReadContext, readFile } from "./reader.js"
import { SkillDatabase } from "./SkillDatabase.js"

const discoveryOf = ({ pool, namespace }: ReadContext, { number, candidates }: ReleaseIndex): Discovery => {
  const where = `namespace "${namespace}" of ${pool.address}`
  if (number > 0) return { candidates, searched: [`release ${number} of ${where}`] }
  const diagnostics = [warning("namespace-unpublished", `Nothing has been published to ${where}.`)]
  return { candidates, diagnostics, searched: [where] }
}

/** The skills of one namespace, on the shared `SkillDatabase`. */
export const layer = (options: NamespaceOptions = {}): Layer.Layer<SkillProvider, InvalidOptions, SkillDatabase> =>
  providerLayer(
    Effect.gen(function* () {
      const { namespace = DEFAULT_NAMESPACE, limits: given } = yield* decodeOptions(SUBJECT, NamespaceOptions, options)
      const { pool, subscribe } = yield* SkillDatabase
      const feed = subscribe && (yield* subscribe(namespace))
      const limits = withDefaultLimits(given)
      const context: ReadContext = { pool, namespace, limits, onStale: feed?.nudge ?? Effect.void }
      const saw = feed?.saw ?? (() => Effect.void)
      const lock = yield* Effect.makeSemaphore(1)
      const readAhead = makeReadAhead(context)
      let index = emptyIndex

      // Each cwd takes its turn: the first fetches what is new, and the others learn that nothing more is.
      const discover = Effect.gen(function* () {
        const update = yield* Effect.onError(catchUp(pool, namespace, index), () => saw(UNREACHABLE))
        index = update.index
        readAhead.follow(update)
        yield* saw(index.id)
        return discoveryOf(context, index)
      }).pipe(Effect.mapError(toSourceError), lock.withPermits(1))

      return {
        name: "postgres",
        rank: Rank.remote,
        discover: () => discover,
        get: (digest: string) => getSkill(context, digest),
        listResources: (digest: string) => listFiles(context, digest),
        readResource: (digest: string, path: string) => readFile(context, digest, path),
        text: readAhead.text,
        changes: feed?.changes,
        [PinKey]: (digest: string) => Effect.succeed({ digest: `sha256:${digest}`, locator: digest })
      }
    })
  )

/** The skills of one namespace, on a pool of their own. */
export const layerUrl = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  Layer.unwrapEffect(
    Effect.map(decodeOptions(SUBJECT, Options, options), ({ namespace, limits, ...database }) =>
      Layer.provide(layer({ namespace, limits }), SkillDatabase.layer(database))
    )
  )
