/**
 * The options that say where skills come from, and running a command against those skills.
 * @module
 */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as HashMap from "effect/HashMap"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import type * as Scope from "effect/Scope"
import { configuredService } from "../config/providers.js"
import { describeCause } from "../internal/problems.js"
import { SkillService } from "../service/SkillService.js"
import { SkillNotFound } from "../skill/SkillError.js"
import { writeDiagnostics } from "./diagnostics.js"
import { UsageError } from "./exit.js"
import { oneLine, stderrLogger, writeErr } from "./output.js"
import * as Parameter from "./Parameter.js"

/** The options that say where skills come from, shared by every command that reads them. */
export const sourceOptions = {
  roots: Parameter.repeated(
    "root",
    "DIR",
    "A folder of skills, or one skill's archive. Naming any source turns the default roots off."
  ),
  urls: Parameter.repeated("url", "URL", "A static site of skills, or one skill's file or archive."),
  repositories: Parameter.repeated(
    "git",
    "URL",
    "A git repository of skills: its address or page, or owner/repo, with any #ref."
  ),
  databases: Parameter.repeated("database", "URL", "A PostgreSQL database that skills were published to."),
  namespace: Parameter.text("namespace", "NAME", 'The namespace in PostgreSQL; "default" by default.'),
  extraRoots: Parameter.repeated("extra-root", "DIR", "A folder of skills to read as well as the default roots."),
  plugins: Parameter.repeated("plugin", "DIR", "A Claude Code plugin or marketplace to read as well."),
  packages: Parameter.repeated("package", "NAME", "An npm dependency whose skills to read as well."),
  locked: Parameter.flag(
    "locked",
    "Read the skills of skills-lock.json as well, and withhold any that differs from it."
  ),
  include: Parameter.repeated("include", "NAME", "Take only these skills, from any source. A * stands for any text."),
  exclude: Parameter.repeated("exclude", "NAME", "Leave these skills out. A * stands for any text."),
  config: Parameter.path("config", "FILE", "A JSON file of sources and built-in skills."),
  cwd: Parameter.path("cwd", "DIR", "The folder whose project roots are searched.")
}

export type SourceOptions = Parameter.Values<typeof sourceOptions>

/** No name has a comma, so one option may hold several. */
export const namesIn = (values: ReadonlyArray<string>): Array<string> | undefined =>
  values.length > 0 ? values.flatMap((value) => value.split(",")) : undefined

/** Before a command says that it has no such skill, it says what kept a source or a file of that name from loading. */
const explainMissing = Effect.fnUntraced(function* (failure: unknown) {
  if (!(failure instanceof SkillNotFound)) return
  const snapshot = yield* (yield* SkillService).snapshot()
  const { errorsAbout, matcherFor } = yield* Effect.promise(() => import("../authoring/why/Sighting.js"))
  const ofSources = snapshot.diagnostics.filter(({ code }) =>
    /^(?:root-|plugin-|package-|archive-|skill-packed|nothing-pinned|namespace-unpublished|git-empty)/.test(code)
  )
  yield* writeDiagnostics([...new Set([...ofSources, ...errorsAbout(snapshot, matcherFor(failure.skill))])])
})

/** A command that reads once prints diagnostics, which say what the log of a running service would. */
const withoutEvents = Logger.replace(
  stderrLogger,
  Logger.make((entry) => (HashMap.has(entry.annotations, "event") ? undefined : stderrLogger.log(entry)))
)

/** The sources that `--url` and `--git` name. It prints the whole address of each shorthand. */
const readAddresses = Effect.fnUntraced(function* (
  urls: ReadonlyArray<string>,
  repositories: ReadonlyArray<string>,
  live: boolean
) {
  if (urls.length + repositories.length === 0) return {}
  const { readRepository, readSite } = yield* Effect.promise(() => import("../sources/git/shorthand.js"))
  const sources = [...urls.map(readSite), ...(yield* Effect.forEach(repositories, readRepository))]
  for (const { notice } of sources)
    if (notice !== undefined) yield* live ? Effect.logInfo(oneLine(notice)) : writeErr(`${oneLine(notice)}\n`)
  return {
    urls: sources.flatMap((source) => (source.kind === "site" ? source.url : [])),
    repositories: sources.flatMap((source) => (source.kind === "repository" ? source.repository : []))
  }
})

/** Runs a command against the skills that its options name. Only a `live` one watches, polls and listens. */
export const withSkills = <A, E, R>(
  { config, cwd, roots, databases, namespace, include, exclude, locked, ...flags }: SourceOptions,
  command: Effect.Effect<A, E, R>,
  { live = false } = {}
): Effect.Effect<A, unknown, Exclude<Exclude<R, SkillService>, Scope.Scope>> =>
  Effect.gen(function* () {
    const { providers, embedder } = yield* configuredService(
      {
        ...flags,
        ...(yield* readAddresses(flags.urls, flags.repositories, live)),
        roots: roots.length > 0 ? roots : undefined,
        databases: databases.map((url) => ({ url, namespace })),
        packages: namesIn(flags.packages),
        lockedFrom: locked ? (cwd ?? ".") : undefined,
        include: namesIn(include),
        exclude: namesIn(exclude)
      },
      config,
      live
    )
    return yield* Layer.build(Layer.provide(SkillService.layer({ cwd, providers }), embedder))
  }).pipe(
    // No provider connects while it is built, so a failure here is one of configuration.
    Effect.mapError((failure) => new UsageError({ message: describeCause(Cause.fail(failure)) })),
    Effect.flatMap((services) => Effect.provide(Effect.tapError(command, explainMissing), services)),
    live ? identity : Effect.provide(withoutEvents),
    Effect.scoped
  )
