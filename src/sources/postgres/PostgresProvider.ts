import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Discovery, PinKey, providerLayer, Rank, type SkillProvider } from "../../provider/Provider.js"
import { warning } from "../../skill/Diagnostic.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions } from "../../system/decodeOptions.js"
import { withDefaultLimits } from "../../system/options.js"
import { toSourceError } from "./errors.js"
import { UNREACHABLE } from "./feed.js"
import { catchUp, emptyMirror, type Mirror } from "./mirror.js"
import { DEFAULT_NAMESPACE, NamespaceOptions, Options, SUBJECT } from "./options.js"
import { makeReadAhead } from "./readAhead.js"
import { getSkill, listFiles, readFile, type Shelf } from "./reader.js"
import { SkillDatabase } from "./SkillDatabase.js"

const discoveryOf = ({ pool, namespace }: Shelf, { number, candidates }: Mirror): Discovery => {
  const place = `namespace "${namespace}" of ${pool.address}`
  if (number > 0) return { candidates, searched: [`release ${number} of ${place}`] }
  const diagnostics = [warning("namespace-unpublished", `Nothing has been published to ${place}.`)]
  return { candidates, diagnostics, searched: [place] }
}

/** The skills of one namespace, on the shared `SkillDatabase`. */
export const layer = (options: NamespaceOptions = {}): Layer.Layer<SkillProvider, InvalidOptions, SkillDatabase> =>
  providerLayer(
    Effect.gen(function* () {
      const { namespace = DEFAULT_NAMESPACE, limits: given } = yield* decodeOptions(SUBJECT, NamespaceOptions, options)
      const { pool, subscribe } = yield* SkillDatabase
      const feed = subscribe && (yield* subscribe(namespace))
      const limits = withDefaultLimits(given)
      const shelf: Shelf = { pool, namespace, limits, onStale: feed?.nudge ?? Effect.void }
      const saw = feed?.saw ?? (() => Effect.void)
      const lock = yield* Effect.makeSemaphore(1)
      let mirror = emptyMirror

      // Each cwd takes its turn: the first fetches what is new, and the others learn that nothing more is.
      const discover = Effect.gen(function* () {
        mirror = yield* Effect.onError(catchUp(pool, namespace, mirror), () => saw(UNREACHABLE))
        yield* saw(mirror.id)
        return discoveryOf(shelf, mirror)
      }).pipe(Effect.mapError(toSourceError), lock.withPermits(1))

      return {
        name: "postgres",
        rank: Rank.remote,
        discover: () => discover,
        get: (digest: string) => getSkill(shelf, digest),
        listResources: (digest: string) => listFiles(shelf, digest),
        readResource: (digest: string, path: string) => readFile(shelf, digest, path),
        text: makeReadAhead(shelf, () => mirror.candidates),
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
