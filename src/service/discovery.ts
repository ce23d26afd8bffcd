/**
 * Asking a provider which skills it has: through its discovery, or else by reading each of its pinned names.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import type { Candidate, Discovery, SkillContent } from "../provider/Provider.js"
import { type Diagnostic, error, warning } from "../skill/Diagnostic.js"
import { lookupKey, validName } from "../skill/names.js"
import { DiscoveryNotSupported, type GetError, SkillUnavailable, type SourceError } from "../skill/SkillError.js"
import { leftOutBy } from "./HostWord.js"
import { readContent } from "./providerCalls.js"
import { callProvider, getErrorTags, type Registration, sourceErrorTags } from "./Registration.js"

/** It never fails. An outage is an answer with a `failure`. */
export interface Answer extends Discovery {
  readonly failure?: SourceError | undefined
  readonly cannotList?: DiscoveryNotSupported | undefined
}

export interface Question {
  readonly cwd: string
  readonly afterChange: boolean
}

const PINNED_CONCURRENCY = 8

/** With no discovery to list a skill's tools, they are asked for along with it. */
const readPinned = (provider: Registration, name: string): Effect.Effect<SkillContent, GetError> => {
  const { tools } = provider.members
  const content = readContent(provider, name)
  if (tools === undefined) return content
  const own = callProvider(provider, getErrorTags, () => tools(name))
  return Effect.zipWith(content, own, (skill, found) => ({ ...skill, tools: found }))
}

const askPinned = Effect.fnUntraced(function* (
  provider: Registration,
  cannotList: DiscoveryNotSupported
): Effect.fn.Return<Answer> {
  if (provider.members.names === undefined) {
    const why = cannotList.reason === undefined ? "" : ` (${cannotList.reason})`
    const message = `Provider "${provider.name}" cannot list its skills${why} and has no pinned names, so none of them is in the catalog.`
    return { candidates: [], diagnostics: [warning("nothing-pinned", message)], cannotList }
  }
  const names = [...new Set(provider.members.names)]
  const results = new Map<string, Either.Either<SkillContent, GetError>>()
  const readAll = Effect.forEach(
    names,
    (name) => Effect.map(Effect.either(readPinned(provider, name)), (result) => results.set(name, result)),
    { concurrency: PINNED_CONCURRENCY, discard: true }
  )
  // One timeout covers them all, or a dead source would cost it once for every few names.
  const outcome = yield* Effect.either(callProvider(provider, [], () => readAll))

  const candidates: Array<Candidate> = []
  const diagnostics: Array<Diagnostic> = []
  let failure: SourceError | undefined = Either.isLeft(outcome) ? outcome.left : undefined
  for (const name of names) {
    const result = results.get(name)
    if (result === undefined) continue
    if (Either.isRight(result)) {
      const { body: _body, ...fields } = result.right
      candidates.push({ ...fields, name: validName(name) ?? fields.name, locator: name })
    } else if (result.left._tag === "SkillUnavailable" || result.left._tag === "SkillAccessDenied")
      failure ??= result.left
    else if (leftOutBy(provider.host, { name: lookupKey(name) }) === undefined)
      diagnostics.push(
        error(
          "pinned-skill-failed",
          `Provider "${provider.name}" cannot serve the pinned "${name}". ${result.left.message}`
        )
      )
  }
  return { candidates, diagnostics, failure, cannotList }
})

/** `hasListed` tells that its last answer had skills, found by discovery. */
export const askProvider = (
  provider: Registration,
  question: Question,
  hasListed: boolean
): Effect.Effect<Answer, never, Scope.Scope> => {
  const { discover } = provider.members
  if (discover === undefined) return askPinned(provider, new DiscoveryNotSupported({ provider: provider.name }))
  const unavailable = (reason: string, permanent?: boolean): SkillUnavailable =>
    new SkillUnavailable({ provider: provider.name, reason, permanent })
  return callProvider(provider, [...sourceErrorTags, "DiscoveryNotSupported"], () => discover(question)).pipe(
    Effect.filterOrFail(
      (found) => Predicate.hasProperty(found, "candidates") && Array.isArray(found.candidates),
      () => unavailable("its discovery returned no list of candidates")
    ),
    Effect.map(
      ({ candidates, diagnostics, searched, release, complete, permanent }): Answer => ({
        candidates,
        diagnostics,
        searched,
        release,
        failure: complete === false ? unavailable("part of it is out of reach", permanent === true) : undefined
      })
    ),
    Effect.catchAll((failure): Effect.Effect<Answer> => {
      if (failure._tag !== "DiscoveryNotSupported") return Effect.succeed({ candidates: [], failure })
      // A source that listed skills a moment ago, and has lost its index, is having an outage.
      return hasListed
        ? Effect.succeed({ candidates: [], failure: unavailable(failure.reason ?? "it no longer lists its skills") })
        : askPinned(provider, failure)
    })
  )
}
