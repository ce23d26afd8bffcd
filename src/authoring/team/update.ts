/**
 * `update`: the locked skills as their sources have them now, after a look at what has changed.
 * @module
 */
import * as Effect from "effect/Effect"
import { checkOptions, texts } from "../../internal/options.js"
import { error } from "../../skill/Diagnostic.js"
import { beginChange } from "./Change.js"
import { fetchEntries } from "./fetch.js"
import { identityOf } from "./Origin.js"
import { entriesNamed, type LockError, makeProgress, openProject } from "./Project.js"
import { type Revised, type ReviseOptions, revise, reviseRules } from "./revise.js"

/** Which skills to update. */
export interface UpdateOptions extends ReviseOptions {
  /** All of the lock's by default. */
  readonly names?: ReadonlyArray<string> | undefined
}

/**
 * Moves skills to what their refs, sites and folders have now. It stops if that would replace a local edit, and keeps
 * the files that only the user has.
 */
export const update: (options?: UpdateOptions) => Effect.Effect<Revised, LockError> = Effect.fn("Authoring.update")(
  function* (options: UpdateOptions = {}) {
    checkOptions("update", options, { ...reviseRules, names: texts })
    const project = yield* openProject(options, { isReadOnly: options.dryRun })
    const entries = options.names ? yield* entriesNamed(project, options.names) : [...project.lock.entries.values()]
    const change = yield* beginChange(project)
    const [fetched, foreign] = yield* fetchEntries(project, entries, {
      version: "latest",
      acceptsMovedTags: options.force,
      draftFor: change.draftFor,
      onCopied: makeProgress(project, entries.length)
    })
    const gone = fetched
      .filter(({ copy }) => copy === undefined)
      .map(({ entry: { name }, upstream }) => {
        const message = `${identityOf(upstream.origin)} no longer has "${name}", which stays as it is. To drop it, run "effect-skills remove ${name}".`
        return error("lock-skill-gone", message, { path: project.path })
      })
    const arrivals = fetched.flatMap(({ entry, upstream, copy }) =>
      copy ? [{ previous: entry, entry, upstream, copy }] : []
    )
    const revised = yield* revise(project, change, arrivals, options)
    return { ...revised, diagnostics: [...foreign, ...gone, ...revised.diagnostics] }
  },
  Effect.scoped
)
