/**
 * A store of files as a provider, and the reading of one `SKILL.md`, with Promises.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { callback, type Rules } from "../../internal/options.js"
import * as Files from "../../provider/files/filesProvider.js"
import type { FileEntry } from "../../provider/files/Store.js"
import type { SkillProvider } from "../../provider/Provider.js"
import * as Content from "../../skill/file/content.js"
import { attempt, run } from "./Handle.js"

type Awaitable<A> = A | PromiseLike<A>

/** A store of files. A throw from `list` or `read` means that it is out of reach, and never that a file is absent. */
export interface FilesOptions extends Files.FilesSettings {
  /** Gives a file's content, or `undefined` or `null` if there is no such file. */
  readonly read: (
    path: string,
    call: { readonly signal: AbortSignal }
  ) => Awaitable<Content.FileContent | null | undefined>
  /** Gives every file in the store. */
  readonly list?: ((call: { readonly signal: AbortSignal }) => Awaitable<Iterable<string | FileEntry>>) | undefined
  /**
   * Calls `notify` whenever the store has changed. The end is told by `signal`, and by a call of the function that this
   * gives, if it gives one. After a throw it is called again, with backoff.
   */
  readonly changes?: ((notify: () => void, call: { readonly signal: AbortSignal }) => unknown) | undefined
}

const rules: Rules<FilesOptions> = { ...Files.filesRules, list: callback, changes: callback }

/** It does not wait for `subscribe`, which may be a loop that runs until its signal. */
const toStream = (subscribe: NonNullable<FilesOptions["changes"]>): Stream.Stream<void, unknown> =>
  Stream.asyncPush<void, unknown>(
    (emit) => {
      const ended = new AbortController()
      const follow = async (): Promise<void> => {
        const { signal } = ended
        const stop = await subscribe(() => void emit.single(), { signal })
        if (!Predicate.isFunction(stop)) return
        if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve))
        await stop()
      }
      return Effect.acquireRelease(
        Effect.sync(() => void follow().catch((thrown) => emit.fail(thrown))),
        () => Effect.sync(() => ended.abort())
      )
    },
    { bufferSize: 1, strategy: "sliding" }
  )

/**
 * A whole provider from a store of files, for `providers`. It reads them by the rules of a folder.
 *
 * @example
 * ```ts
 * import { createSkills, filesProvider } from "effect-skills/promise"
 *
 * declare const bucket: { keys: () => Promise<Array<string>>; get: (key: string) => Promise<Uint8Array | undefined> }
 *
 * const provider = filesProvider({ list: () => bucket.keys(), read: (path) => bucket.get(path) })
 * const skills = await createSkills({ providers: [provider] })
 * ```
 */
export const filesProvider = (options: FilesOptions): Layer.Layer<SkillProvider> => {
  Files.checkFilesOptions(options, rules)
  const { list, changes } = options
  return Files.filesProvider({
    ...options,
    read: (path) => attempt((signal) => options.read(path, { signal })),
    list: list && attempt((signal) => list.call(options, { signal })),
    changes: changes && toStream(changes.bind(options))
  })
}

/**
 * Reads one `SKILL.md` with the names, repairs and limits that it would have in a folder. No content makes it reject.
 *
 * @example
 * ```ts
 * import { readFile } from "node:fs/promises"
 * import { parseSkill } from "effect-skills/promise"
 *
 * const { skill, diagnostics } = await parseSkill(await readFile("tides/SKILL.md"), { folder: "tides" })
 * ```
 */
export const parseSkill = (
  content: Content.FileContent,
  options?: Content.ParseSkillOptions
): Promise<Content.ParsedSkill> => run(Content.parseSkill(content, options))
