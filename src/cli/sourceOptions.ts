import * as Options from "@effect/cli/Options"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as HashMap from "effect/HashMap"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { matcherFor } from "../authoring/why/Sighting.js"
import { errorsAbout } from "../authoring/why/why.js"
import { configuredProviders } from "../config/providers.js"
import { describeCause } from "../internal/problems.js"
import { SkillService } from "../service/SkillService.js"
import { SkillNotFound } from "../skill/SkillError.js"
import { UsageError } from "./exit.js"
import { stderrLogger, writeDiagnostics } from "./output.js"

const repeated = (name: string, value: string, description: string): Options.Options<Array<string>> =>
  Options.text(name).pipe(Options.withPseudoName(value), Options.withDescription(description), Options.repeated)

const single = (name: string, value: string, description: string): Options.Options<string | undefined> =>
  Options.text(name).pipe(
    Options.withPseudoName(value),
    Options.withDescription(description),
    Options.optional,
    Options.map(Option.getOrUndefined)
  )

/** The options that say where skills come from, shared by every command that reads them. */
export const sourceOptions = Options.all({
  roots: repeated("root", "DIR", "A folder of skills. Naming any source turns the default roots off."),
  urls: repeated("url", "URL", "A static site of skills."),
  repositories: repeated("git", "URL", "A git repository of skills."),
  databases: repeated("database", "URL", "A PostgreSQL database that skills were published to."),
  namespace: single("namespace", "NAME", 'The namespace in PostgreSQL; "default" by default.'),
  extraRoots: repeated("extra-root", "DIR", "A folder of skills to read as well as the default roots."),
  plugins: repeated("plugin", "DIR", "A Claude Code plugin or marketplace to read as well."),
  include: repeated("include", "NAME", "Take only these skills, from any source. A * stands for any text."),
  exclude: repeated("exclude", "NAME", "Leave these skills out. A * stands for any text."),
  config: single("config", "FILE", "A JSON file of sources and built-in skills."),
  cwd: single("cwd", "DIR", "The folder whose project roots are searched.")
})

export type SourceOptions = typeof sourceOptions extends Options.Options<infer A> ? A : never

/** No name has a comma, so one option may hold several. */
const namesIn = (values: ReadonlyArray<string>): Array<string> | undefined =>
  values.length > 0 ? values.flatMap((value) => value.split(",")) : undefined

/** Before a command says that it has no such skill, it says what kept a source or a file of that name from loading. */
const explainMissing = Effect.fnUntraced(function* (failure: unknown) {
  if (!(failure instanceof SkillNotFound)) return
  const snapshot = yield* (yield* SkillService).snapshot()
  const ofSources = snapshot.diagnostics.filter(({ code }) =>
    /^(?:root-|plugin-|nothing-pinned|namespace-unpublished|git-empty)/.test(code)
  )
  yield* writeDiagnostics([...new Set([...ofSources, ...errorsAbout(snapshot, matcherFor(failure.skill))])])
})

/** A command that reads once prints diagnostics, which say what the log of a running service would. */
const withoutEvents = Logger.replace(
  stderrLogger,
  Logger.make((entry) => (HashMap.has(entry.annotations, "event") ? undefined : stderrLogger.log(entry)))
)

/** Runs a command against the skills that its options name. Only a `live` one watches, polls and listens. */
export const withSkills = <A, E, R>(
  { config, cwd, roots, databases, namespace, include, exclude, ...flags }: SourceOptions,
  command: Effect.Effect<A, E, R>,
  { live = false } = {}
): Effect.Effect<A, unknown, Exclude<Exclude<R, SkillService>, Scope.Scope> | FileSystem> =>
  Effect.gen(function* () {
    const providers = yield* configuredProviders(
      {
        ...flags,
        roots: roots.length > 0 ? roots : undefined,
        databases: databases.map((url) => ({ url, namespace })),
        include: namesIn(include),
        exclude: namesIn(exclude)
      },
      config,
      live
    )
    return yield* Layer.build(SkillService.layer({ cwd, providers }))
  }).pipe(
    // No provider connects while it is built, so a failure here is one of configuration.
    Effect.mapError((failure) => new UsageError({ message: describeCause(Cause.fail(failure)) })),
    Effect.flatMap((services) => Effect.provide(Effect.tapError(command, explainMissing), services)),
    live ? identity : Effect.provide(withoutEvents),
    Effect.scoped
  )
