import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { providersFor } from "../config/sources.js"
import { SkillService } from "../service/SkillService.js"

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
  cwd: Options.text("cwd").pipe(
    Options.withPseudoName("DIR"),
    Options.withDescription("The folder whose project roots are searched."),
    Options.optional
  )
})

export type SourceOptions = typeof sourceOptions extends Options.Options<infer A> ? A : never

/** Runs a command against the skills that its options name. */
export const withSkills = <A, E, R>(
  { roots, extraRoots, plugins, cwd }: SourceOptions,
  command: Effect.Effect<A, E, R>
): Effect.Effect<A, unknown, Exclude<R, SkillService>> =>
  Effect.provide(
    command,
    SkillService.layer({
      cwd: Option.getOrUndefined(cwd),
      providers: providersFor({ roots: roots.length > 0 ? roots : undefined, extraRoots, plugins, watch: false }, true)
    })
  )
