/**
 * The skills that are offered after a user's message. A provider caches a prompt up to its first changed byte, so
 * what an earlier message was offered is remembered, whatever has been added to the catalog since.
 * @module
 */
import * as Effect from "effect/Effect"
import { sha256 } from "../internal/digest.js"
import { perObject } from "../internal/frozen.js"
import { Lru } from "../internal/Lru.js"
import type { Skills } from "../service/Skills.js"
import { unreported } from "../skill/files.js"
import { type Access, isFiltered } from "./Access.js"
import { type CatalogOptions, clip, formats, summaryOf } from "./catalog.js"
import { wrap } from "./markup.js"
import type { PastMessage } from "./state.js"

/** Enough to choose by. Five rows are then under a sixth of the default catalog. */
const MAX_SUMMARY = 320
const REMEMBERED_CHARACTERS = 8_000_000

export type Suggestions = ReadonlyArray<{ readonly name: string; readonly row: string }>

/** A message as an adapter reads it. Only its last part is answered, for all its parts. */
export type MessagePart = PastMessage & { readonly isContinued?: boolean }

/** Across requests, since a framework keeps nothing of ours between two. */
const rememberedBy = perObject((_: Skills) => new Lru<Suggestions>(REMEMBERED_CHARACTERS))

const isOurs = (text: string): boolean => /^\s*<(?:skill_(?:content|note|update)|suggested_skills)\b/.test(text)

/** At each user's last part, all its words. Nothing if the host has stored the suggestions in or after the message. */
const requestsIn = (parts: ReadonlyArray<MessagePart>): Array<string | undefined> => {
  const requests = parts.map((): string | undefined => undefined)
  let [words, last]: [Array<string>, number] = [[], -1]
  for (const [at, { role, text, isContinued }] of parts.entries()) {
    if (role !== "user") continue
    if (!isOurs(text)) words.push(text)
    const isAnswer = text.includes("<suggested_skills>")
    if (isAnswer && words.length === 0 && last >= 0) requests[last] = undefined
    if (isAnswer) words = []
    if (isContinued || words.length === 0) continue
    requests[at] = words.join("\n")
    ;[words, last] = [[], at]
  }
  return requests
}

/** How one conversation's suggestions are found and written. */
export interface Suggester {
  readonly forMessage: (message: string) => Effect.Effect<Suggestions>
  /** For each part. `seen` is what this run has shown, and is brought up to date. */
  readonly forHistory: (
    parts: ReadonlyArray<MessagePart>,
    seen: Map<string, Suggestions>
  ) => Effect.Effect<ReadonlyArray<Suggestions>>
}

export const makeSuggester = (access: Access, limit: number | undefined, form: CatalogOptions["format"]): Suggester => {
  const { skills, options } = access
  const { cwd, caller, names, tags, category } = options
  const format = formats[form ?? "xml"]
  const forMessage: Suggester["forMessage"] = (message) =>
    Effect.map(
      skills.suggest(message, {
        ...access.lookup("model"),
        limit,
        filter: isFiltered(options) ? access.matches : undefined
      }),
      (hits) => hits.map((hit) => ({ name: hit.name, row: format.row(hit, clip(summaryOf(hit), MAX_SUMMARY, format)) }))
    )

  const forHistory: Suggester["forHistory"] = Effect.fnUntraced(function* (parts, seen) {
    const [remembered, before] = [rememberedBy(skills), new Map(seen)]
    // A key covers the words before it too, so the same words in another conversation are searched afresh.
    let chain = JSON.stringify([cwd, caller, names, tags, category, limit, form])
    const lookups = requestsIn(parts).map((request, at) => {
      if (request === undefined) return Effect.succeed([])
      const key = sha256(chain + request)
      chain = key
      const isNew = at === parts.length - 1
      const known = before.get(key) ?? (isNew ? undefined : remembered.get(key))
      const search = isNew ? forMessage(request) : unreported(forMessage(request))
      return Effect.tap(known ? Effect.succeed(known) : search, (found) => {
        seen.set(key, found)
        before.delete(key)
        remembered.set(
          key,
          found,
          found.reduce((sum, { row }) => sum + row.length, 200)
        )
      })
    })
    const all = yield* Effect.all(lookups, { concurrency: 4 })
    for (const gone of before.keys()) seen.delete(gone)
    // A skill that has been closed since is not named again, whatever that costs the cache.
    const find = yield* access.finder
    return all.map((found) => found.filter(({ name }) => find(name, "model") !== undefined))
  })
  return { forMessage, forHistory }
}

const ADVICE = "These skills may fit the message above. If one does, load it with load_skill before you start."

/** The text to put after a message. Nothing if no skill is left once the loaded ones are out. */
export const writeSuggestions = (found: Suggestions, loaded: ReadonlySet<string>): string | undefined => {
  const rows = found.flatMap(({ name, row }) => (loaded.has(name) ? [] : row))
  return rows.length === 0 ? undefined : wrap("suggested_skills", {}, [ADVICE, ...rows].join("\n"))
}
