import * as Effect from "effect/Effect"
import { monotonicMillis } from "../../internal/concurrency.js"
import { Lru } from "../../internal/Lru.js"
import { type Copy, pageInstead } from "./copies.js"
import type { DownloadError, Wanted } from "./download.js"
import { inFlight, MEMORY_BYTES, OVERHEAD_BYTES, type Remote } from "./Remote.js"
import { shown } from "./site.js"

/** How old a copy may be: none at all, as old as `max-age` allows, or any, since the site is known to be down. */
export type Freshness = "ask" | "max-age" | "offline"

/** The files that have no digest to go by. */
export interface LooseFiles {
  /** Gives nothing if the file is absent. */
  readonly read: (wanted: Wanted, freshness: Freshness) => Effect.Effect<Copy | undefined, DownloadError>
  /** From now on, no copy or answer from before is used without asking. */
  readonly expire: () => void
}

const mayBePage = ({ pathname }: URL): boolean => /\.(?:[sx]?html?|svg|xml|vue|svelte)(?:\.\w+)?$/i.test(pathname)

export const makeLooseFiles = ({ copies, disk, scope }: Remote): LooseFiles => {
  const memory = new Lru<{ readonly copy: Copy; readonly epoch: number }>(MEMORY_BYTES)
  const share = inFlight<Copy | undefined, DownloadError>(scope)
  let epoch = 0

  const ask = Effect.fnUntraced(function* (wanted: Wanted, known: Copy | undefined, askedIn: number) {
    const { url } = wanted
    // Fetch gives the start of a gzip that is cut as if it were all, and these files have no digest to tell.
    const copy = yield* copies
      .revalidate({ ...wanted, headers: { "accept-encoding": "identity" } }, known)
      .pipe(Effect.tapErrorTag("SkillAccessDenied", () => Effect.sync(() => memory.delete(url.href))))
    memory.delete(url.href)
    if (copy === undefined) return undefined
    if (copy.isPage && !mayBePage(url)) {
      // The path names a folder, which the server lists.
      return copy.url.href === `${url.href}/` ? undefined : yield* pageInstead(url)
    }
    if (copy.mayBeStored) memory.set(url.href, { copy, epoch: askedIn }, copy.bytes.length + OVERHEAD_BYTES)
    if (copy.bytes !== known?.bytes) yield* copies.keep(wanted, copy)
    return copy
  })

  const fetch = Effect.fnUntraced(function* (wanted: Wanted, freshness: Freshness, askedIn: number) {
    const known = memory.get(wanted.url.href)?.copy ?? (yield* copies.recall(wanted))
    if (known !== undefined && freshness === "offline") return known
    return yield* Effect.catchTag(ask(wanted, known, askedIn), "SkillUnavailable", (outage) =>
      disk && known
        ? Effect.as(Effect.logWarning(`Using the cached ${shown(wanted.url)}. ${outage.message}`), known)
        : Effect.fail(outage)
    )
  })

  return {
    expire: () => void epoch++,
    read: Effect.fnUntraced(function* (wanted, freshness) {
      const held = freshness === "max-age" ? memory.get(wanted.url.href) : undefined
      if (held?.epoch === epoch && (yield* monotonicMillis) < held.copy.receivedAt + held.copy.freshMillis)
        return held.copy
      return yield* share(`${epoch} ${wanted.limit} ${wanted.url.href}`, fetch(wanted, freshness, epoch))
    })
  }
}
