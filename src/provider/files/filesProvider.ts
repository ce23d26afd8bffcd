/**
 * A provider over any store of files, such as a bucket, a table or the files that a bundler embedded. It reads them by
 * the rules of a folder, and needs no Node module.
 * @module
 */
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import * as Tracer from "effect/Tracer"
import { callback, checkOptions, flag, type Rules, record, text, texts } from "../../internal/options.js"
import type { FileContent } from "../../skill/file/content.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { Poll } from "../../system/options.js"
import { providerLayer, type SkillProvider } from "../Provider.js"
import { refuseGuards } from "../validate.js"
import { listingMembers } from "./members.js"
import { pinnedReader, type Source } from "./reader.js"
import { callStore, type FileEntry, readerOf, storeErrorOf } from "./Store.js"

/** How a store is read, whether its functions give Effects or Promises. */
export interface FilesSettings {
  /** `files` by default. */
  readonly name?: string | undefined
  /** In place of `list`: the folders of the skills to serve. */
  readonly names?: ReadonlyArray<string> | undefined
  /** The time between calls of `list` that look for changes. There are none by default. */
  readonly poll?: Duration.DurationInput | false | undefined
  /** Also look for skills inside skills. */
  readonly nested?: boolean | undefined
  readonly limits?: Partial<Limits> | undefined
}

/** A store of files. A failure of `list` or `read` means that it is out of reach, and never that a file is absent. */
export interface FilesOptions<ReadR = never, ListR = never, ChangesR = never> extends FilesSettings {
  /** Gives a file's content, or `undefined` or `null` if there is no such file. */
  readonly read: (path: string) => Effect.Effect<FileContent | null | undefined, unknown, ReadR>
  /** Gives every file in the store. It is an Effect, or a function that makes one. */
  readonly list?:
    | Effect.Effect<Iterable<string | FileEntry>, unknown, ListR>
    | (() => Effect.Effect<Iterable<string | FileEntry>, unknown, ListR>)
    | undefined
  /** Has an element whenever the store has changed. */
  readonly changes?: Stream.Stream<unknown, unknown, ChangesR> | undefined
}

export const filesRules: Rules<FilesOptions> = {
  name: text,
  list: [(value) => Effect.isEffect(value) || Predicate.isFunction(value), "an Effect, or a function that makes one"],
  read: callback,
  names: texts,
  changes: [(value) => Predicate.hasProperty(value, Stream.StreamTypeId), "a Stream"],
  poll: [Schema.is(Schema.encodedSchema(Poll)), 'false, or a time such as "30 seconds", from 1 ms to a week'],
  nested: flag,
  limits: record
}

/** Throws on a mistake, and on an option that would have no effect. */
export const checkFilesOptions = (
  options: FilesSettings & { readonly read: unknown; readonly list?: unknown },
  rules: Rules
): void => {
  refuseGuards("filesProvider", options)
  checkOptions("filesProvider", options, rules)
  if (options.read === undefined) throw new TypeError('filesProvider needs "read", a function from a path to its file.')
  if (options.list !== undefined && options.names !== undefined)
    throw new TypeError(
      'filesProvider takes "list" or "names", and not both. To choose among listed skills, write providers: [{ layer, include }].'
    )
  const idle = options.list === undefined && (["poll", "nested"] as const).find((key) => options[key])
  if (idle) throw new TypeError(`filesProvider's "${idle}" has no effect without "list".`)
}

/**
 * A whole provider from a store of files. The Layer requires what `read`, `list` and `changes` require, but for a
 * Scope: each call has one of its own.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { filesProvider } from "effect-skills"
 *
 * const files = new Map([["tides/SKILL.md", "---\nname: tides\ndescription: Predict tides.\n---\nAsk for the port."]])
 * const provider = filesProvider({
 *   list: Effect.sync(() => [...files.keys()]),
 *   read: (path) => Effect.sync(() => files.get(path))
 * })
 * ```
 */
export const filesProvider = <ReadR = never, ListR = never, ChangesR = never>(
  options: FilesOptions<ReadR, ListR, ChangesR>
): Layer.Layer<SkillProvider, never, Exclude<ReadR | ListR | ChangesR, Scope.Scope>> => {
  checkFilesOptions(options, filesRules)
  const { name = "files", list, names, poll, nested = false } = options
  const limits = resolveLimits(options.limits)
  return providerLayer(
    Effect.gen(function* () {
      const all = yield* Effect.context<ReadR | ListR | ChangesR>()
      // A call belongs to its caller's span, and to a Scope of its own. Nothing that the types ask for is lost.
      const services = Context.omit(Tracer.ParentSpan, Scope.Scope)(all) as typeof all
      const read = readerOf((key) => options.read(key))
      const source: Source = { name, limits, nested, read: (key) => Effect.provide(read(key), services) }
      const changes =
        options.changes &&
        Stream.unwrapScoped(
          Effect.map(Effect.scope, (scope) =>
            Stream.provideSomeContext(options.changes ?? Stream.empty, Context.add(services, Scope.Scope, scope))
          )
        ).pipe(Stream.catchAllCause((cause) => Stream.fail(storeErrorOf("following its changes", cause))))
      if (list === undefined) return { ...pinnedReader(source, names ?? []), name, names, changes, remote: true }
      const members = yield* listingMembers(source, {
        list: Effect.provide(
          callStore("listing its files", () => (Effect.isEffect(list) ? list : list.call(options))),
          services
        ),
        changes,
        pollMillis: poll ? Duration.toMillis(poll) : undefined
      })
      // The first listing reads every skill's file, which for a large store is slow and is no outage.
      return { ...members, name, remote: true, timeout: "2 minutes" }
    })
  )
}
