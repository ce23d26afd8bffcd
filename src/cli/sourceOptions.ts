import * as Options from "@effect/cli/Options"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { configuredProviders } from "../config/providers.js"
import { SkillService } from "../service/SkillService.js"
import { describeCause } from "../skill/describeCause.js"
import { UsageError } from "./exit.js"

/** The options that say where skills come from, shared by every command that reads them. */
export const sourceOptions = Options.all({
  roots: Options.text("root").pipe(
    Options.withPseudoName("DIR"),
    Options.withDescription("A folder of skills. It replaces the default roots."),
    Options.repeated
  ),
  extraRoots: Options.text("extra-root").pipe(
    Options.withPseudoName("DIR"),
    Options.withDescription("A folder of skills to read as well as the default roots."),
    Options.repeated
  ),
  plugins: Options.text("plugin").pipe(
    Options.withPseudoName("DIR"),
    Options.withDescription("A Claude Code plugin or marketplace to read as well."),
    Options.repeated
  ),
  config: Options.text("config").pipe(
    Options.withPseudoName("FILE"),
    Options.withDescription("A JSON file of sources and built-in skills."),
    Options.optional
  ),
  cwd: Options.text("cwd").pipe(
    Options.withPseudoName("DIR"),
    Options.withDescription("The folder whose project roots are searched."),
    Options.optional
  )
})

export type SourceOptions = typeof sourceOptions extends Options.Options<infer A> ? A : never

/** Runs a command against the skills that its options name. Only a `live` one watches, polls and listens. */
export const withSkills = <A, E, R>(
  { config, cwd, roots, ...flags }: SourceOptions,
  command: Effect.Effect<A, E, R>,
  { live = false } = {}
): Effect.Effect<A, unknown, Exclude<Exclude<R, SkillService>, Scope.Scope> | FileSystem> =>
  Effect.gen(function* () {
    const providers = yield* configuredProviders(
      { ...flags, roots: roots.length > 0 ? roots : undefined },
      Option.getOrUndefined(config),
      live
    )
    return yield* Layer.build(SkillService.layer({ cwd: Option.getOrUndefined(cwd), providers }))
  }).pipe(
    // No provider connects while it is built, so a failure here is one of configuration.
    Effect.mapError((failure) => new UsageError({ message: describeCause(Cause.fail(failure)) })),
    Effect.flatMap((services) => Effect.provide(command, services)),
    Effect.scoped
  )
