/**
 * A store of files as a provider, and the reading of one `SKILL.md`.
 * @module
 */
import * as Effect from "effect-4/Effect"
import type * as Layer from "effect-4/Layer"
import type * as Scope from "effect-4/Scope"
import * as Stream from "effect-4/Stream"
import * as Core from "../../index.js"
import { feedToCore, scopedToCore } from "./bridge.js"
import type * as Data from "./data.js"
import { optionsToCore, replacing } from "./options.js"
import { layerFromCore, type SkillProvider } from "./Provider.js"
import { run } from "./services.js"

type Listed<R> = Effect.Effect<Iterable<string | Data.FileEntry>, unknown, R>

/** A store of files. A failure of `list` or `read` means that it is out of reach, and never that a file is absent. */
export interface FilesOptions<ReadR = never, ListR = never, ChangesR = never> extends Data.FilesSettings {
  /** Gives a file's content, or `undefined` or `null` if there is no such file. */
  readonly read: (path: string) => Effect.Effect<Data.FileContent | null | undefined, unknown, ReadR>
  /** Gives every file in the store. It is an Effect, or a function that makes one. */
  readonly list?: Listed<ListR> | (() => Listed<ListR>) | undefined
  /** Has an element whenever the store has changed. */
  readonly changes?: Stream.Stream<unknown, unknown, ChangesR> | undefined
}

/** What is no Effect stays as it is, so that the core can say what is wrong with it. */
const callToCore = (call: unknown): unknown => (Effect.isEffect(call) ? scopedToCore(() => call) : call)

/**
 * A whole provider from a store of files. The Layer requires what `read`, `list` and `changes` require, but for a
 * Scope: each call has one of its own.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { filesProvider } from "effect-skills-v4"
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
  const crossed = replacing(options, {
    read: () => (path: string) => callToCore(options.read(path)),
    list: (list) => (Effect.isEffect(list) ? callToCore(list) : () => callToCore(list.call(options))),
    changes: (changes) => (Stream.isStream(changes) ? feedToCore(changes) : changes)
  })
  return layerFromCore(Core.filesProvider(optionsToCore<Core.FilesOptions>(crossed)))
}

/** Reads one `SKILL.md` with the names, repairs and limits that it would have in a folder. No content makes it fail. */
export const parseSkill = (
  content: Data.FileContent,
  options?: Data.ParseSkillOptions
): Effect.Effect<Data.ParsedSkill> => run(() => Core.parseSkill(content, options))
