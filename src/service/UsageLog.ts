/**
 * What is used: an event for each search, suggestion, load, read and call, and its way to the host. Unlike the audit
 * log, it is written afterwards and aside, so it can neither delay nor refuse anything.
 * @module
 */

import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberRef from "effect/FiberRef"
import * as FiberSet from "effect/FiberSet"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { yieldToEventLoop } from "../internal/slices.js"
import { cut } from "../internal/text.js"
import { currentTerms, type ReadTerms } from "../skill/files.js"
import { lookupKey } from "../skill/names.js"
import { SKILL_FILE } from "../skill/paths.js"
import { behind, type Snapshot } from "./Snapshot.js"

const Text = Schema.optional(Schema.String)

/** One use of the skills, after it has ended. It is plain JSON, and holds no tool's arguments or result. */
export const UsageEvent = Schema.Struct({
  type: Schema.Literal("search", "suggest", "load", "read", "call"),
  /** When it began, in milliseconds since 1970. */
  time: Schema.Number,
  /** In milliseconds. */
  duration: Schema.Number,
  ok: Schema.Boolean,
  /** The failure's tag, such as `SkillNotFound` or `ApprovalPending`, or else `Interrupted` or `Defect`. */
  error: Text,
  /** The name in the catalog, however it was asked for. Without `provider`, it is a name that no skill has. */
  skill: Text,
  provider: Text,
  /** For a read. */
  path: Text,
  /** For a call. */
  tool: Text,
  /** For a load of only a part. */
  section: Text,
  page: Schema.optional(Schema.Number),
  /** For a load that the host asked for with `preload`. */
  preloaded: Schema.optional(Schema.Boolean),
  /** For a search or suggestion: a user's or a model's own words. */
  query: Text,
  /** The names that it found, best first. */
  hits: Schema.optional(Schema.Array(Schema.String)),
  /** Absent when the host acts for itself. */
  invoker: Schema.optional(Schema.Literal("model", "user")),
  /** The `name` of the service. */
  tenant: Text,
  caller: Text,
  conversation: Text,
  callId: Text
}).annotations({ identifier: "UsageEvent" })
export type UsageEvent = typeof UsageEvent.Type

/**
 * Optional: receives each use of a service that was built with it, and of that service's children. `record` is started
 * in order, and nobody waits for it.
 */
export class UsageLog extends Context.Tag("effect-skills/UsageLog")<
  UsageLog,
  { readonly record: (event: UsageEvent) => Effect.Effect<void, unknown> }
>() {}

type Log = Context.Tag.Service<UsageLog>

/** The way to each log of a service and of its parents. */
export type Outlets = ReadonlyMap<Log, (event: UsageEvent) => void>

const MAX_UNRECORDED = 10_000
const MAX_TEXT = 2000
const MAX_HITS = 50
const FLUSH_TIMEOUT = "1 second"

const openOutlet = Effect.fnUntraced(function* (
  log: Log
): Effect.fn.Return<(event: UsageEvent) => void, never, Scope.Scope> {
  const fibers = yield* FiberSet.make()
  const fork = yield* FiberSet.runtime(fibers)()
  yield* Effect.addFinalizer(() =>
    Effect.timeoutOption(Effect.interruptible(FiberSet.awaitEmpty(fibers)), FLUSH_TIMEOUT)
  )
  const said = new Set<string>()
  const warnOnce = (message: string, ...cause: ReadonlyArray<Cause.Cause<unknown>>): Effect.Effect<void> =>
    said.size === said.add(message).size
      ? Effect.void
      : Effect.annotateLogs(Effect.logWarning(message, ...cause), { event: "usage-lost" })
  let unrecorded = 0
  return (event) => {
    if (unrecorded >= MAX_UNRECORDED)
      return void fork(warnOnce("The usage log is too slow, so events are dropped. This is said only once."))
    unrecorded++
    // The caller gets its answer first, so that not even a listener that never yields is in its way.
    const record = Effect.flatMap(yieldToEventLoop, () => log.record(event)).pipe(
      Effect.catchAllCause((cause) => warnOnce("The usage log failed. This is said only once.", cause)),
      Effect.map(() => unrecorded--)
    )
    fork(Effect.interruptible(record))
  }
})

/** A parent's outlets, and one for the log in context if that is another. */
export const openOutlets = Effect.fnUntraced(function* (
  inherited: Outlets = new Map()
): Effect.fn.Return<Outlets, never, Scope.Scope> {
  const log = Option.getOrUndefined(yield* Effect.serviceOption(UsageLog))
  return log === undefined || inherited.has(log) ? inherited : new Map(inherited).set(log, yield* openOutlet(log))
})

/** What is known of a use when it begins. */
export type Use = Omit<UsageEvent, "time" | "duration" | "ok" | "error" | "provider" | "hits" | "tenant">

/** A skill's own file is its text, by whichever method it is read. */
export const useOfFile = (path: string): Pick<Use, "type" | "path"> =>
  path === SKILL_FILE ? { type: "load" } : { type: "read", path }

/** Runs one use. It names the skill in the current span, and reports the outcome unless the terms say not to. */
export type Track = <A, E>(
  snapshot: Snapshot,
  use: Use,
  effect: Effect.Effect<A, E>,
  hitsOf?: (result: A) => ReadonlyArray<{ readonly name: string }>
) => Effect.Effect<A, E>

/** A read for another audience is the library's own copying, for a site, a digest or a sandbox. */
const isUse = ({ audience, isUnreported }: ReadTerms): boolean => audience === undefined && !isUnreported

const errorOf = (cause: Cause.Cause<unknown>): string =>
  Option.match(Cause.failureOption(cause), {
    onNone: () => (Cause.isInterruptedOnly(cause) ? "Interrupted" : "Defect"),
    onSome: (failure) => (Predicate.hasProperty(failure, "_tag") ? String(failure._tag) : "Error")
  })

/** Only an event's own keys, with none undefined and no text too long. Every log gets this one object. */
const toEvent = (fields: UsageEvent): UsageEvent => {
  const event: Record<string, unknown> = {}
  for (const key of Record.keys(UsageEvent.fields)) {
    const value = fields[key]
    if (value !== undefined) event[key] = Predicate.isString(value) ? cut(value, MAX_TEXT) : value
  }
  // It has each of the schema's keys that `fields` has.
  return Object.freeze(event) as UsageEvent
}

export const makeTrack =
  (outlets: Outlets, tenant: string | undefined): Track =>
  (snapshot, use, effect, hitsOf) => {
    const found = use.skill === undefined ? undefined : behind(snapshot).find(lookupKey(use.skill))
    const skill = found?.name ?? use.skill
    const named =
      skill === undefined
        ? effect
        : Effect.zipRight(Effect.annotateCurrentSpan("skill.name", skill.slice(0, MAX_TEXT)), effect)
    if (outlets.size === 0) return named
    return Effect.flatMap(Effect.zip(FiberRef.get(currentTerms), Clock.currentTimeMillis), ([terms, time]) =>
      Effect.onExit(named, (exit) =>
        Effect.map(Clock.currentTimeMillis, (now) => {
          if (!isUse(terms)) return
          const ok = Exit.isSuccess(exit)
          const hits = ok ? hitsOf?.(exit.value).slice(0, MAX_HITS) : undefined
          const outcome = { ok, error: ok ? undefined : errorOf(exit.cause), hits: hits?.map(({ name }) => name) }
          const event = toEvent({
            ...use,
            ...outcome,
            skill,
            provider: found?.provider,
            tenant,
            time,
            duration: now - time
          })
          for (const send of outlets.values()) send(event)
        })
      )
    )
  }
