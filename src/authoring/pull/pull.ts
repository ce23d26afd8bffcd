/**
 * `pull`: skills from any source, written as folders.
 * @module
 */

import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { checkKnownOptions, keysOnly } from "../../internal/options.js"
import { listFew } from "../../internal/text.js"
import { concernsCopy, whyNotForUsers } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import type { Snapshot } from "../../service/Snapshot.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { unreported } from "../../skill/files.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { SKILL_FILE } from "../../skill/paths.js"
import { type SkillDescriptor, serverOf, shownPathOf } from "../../skill/Skill.js"
import { lineageOf } from "../../system/paths.js"
import { onDisk } from "../../system/skillFolder.js"
import { type Occupant, occupantOf, putInPlace, stagingIn } from "./destination.js"
import { checkDescriptor, type Draft, type PullError, PullRefused, writeDraft } from "./draft.js"

/** Which skills to pull, and where to. */
export interface PullOptions {
  /** The skills, or `"all"` for every one that a folder can hold, apart from internal skills and test fixtures. */
  readonly names: ReadonlyArray<string> | "all"
  /** Each skill becomes the folder `out/<name>`. */
  readonly out: string
  /** Replaces a folder that differs. */
  readonly force?: boolean | undefined
  /** Decides the project roots, as in any lookup. */
  readonly cwd?: string | undefined
  /** `archiveBytes` bounds the size of one skill. */
  readonly limits?: Partial<Limits> | undefined
  readonly onProgress?: ((done: number, total: number) => Effect.Effect<void>) | undefined
}

/** What `pull` did. */
export interface Pulled {
  readonly skills: ReadonlyArray<{
    readonly name: string
    readonly folder: string
    readonly source: string
    readonly outcome: "written" | "replaced" | "unchanged"
  }>
  /** What was left out, or may be out of date. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const CONCURRENCY = 4

export const isOutage = ({ code }: Diagnostic): boolean =>
  ["provider-failed", "root-missing", "package-missing", "git-stale"].includes(code)

const everyName = (
  snapshot: Snapshot,
  isWanted: (skill: SkillDescriptor) => boolean
): Effect.Effect<Map<string, string>, PullRefused> => {
  const outages = snapshot.diagnostics.filter((each) => isOutage(each) || each.code === "nothing-pinned")
  if (snapshot.complete && outages.length === 0)
    return Effect.succeed(new Map(snapshot.skills.filter(isWanted).map(({ name }) => [name, name])))
  const why = outages.map(({ path, message }) => (path === undefined ? message : `${path}: ${message}`))
  const reason = ["The catalog is incomplete, so not all skills are known.", ...why].join(" ")
  return new PullRefused({ problem: "incomplete", skills: [], reason })
}

/** Each skill's own name, with the one that it was asked for by, such as `plugin:name`. */
export const checkNames = Effect.fnUntraced(function* (
  skills: Skills,
  names: ReadonlyArray<string>,
  cwd: string | undefined
) {
  const chosen = new Map<string, { readonly asked: string; readonly plugin: string | undefined }>()
  for (const asked of names) {
    const skill = yield* unreported(skills.get(asked, { cwd }))
    yield* checkDescriptor(skill)
    const other = chosen.get(skill.name)
    if (other !== undefined && other.plugin !== skill.plugin) {
      const reason = `"${other.asked}" and "${asked}" would both be the folder ${skill.name}. Pull only one of them.`
      return yield* new PullRefused({ problem: "clash", skills: [other.asked, asked], reason })
    }
    chosen.set(skill.name, { asked, plugin: skill.plugin })
  }
  return new Map(Array.from(chosen, ([name, { asked }]) => [name, asked]))
})

/** What the catalog says about these skills' own files, or about their sources. */
export const notesOn = ({ diagnostics }: Snapshot, pulled: ReadonlyArray<SkillDescriptor>): Array<Diagnostic> => {
  const folders = new Set(
    pulled.map((skill) => skill.resourceBase?.kind === "directory" && dirname(shownPathOf(skill) ?? ""))
  )
  const isTheirs = (path: string): boolean => lineageOf(dirname(path)).some((folder) => folders.has(folder))
  // Whoever pulls a shadowed skill has already asked for it as `plugin:name`.
  return diagnostics.filter(
    (each) => isOutage(each) || (each.code !== "shadowed" && each.path !== undefined && isTheirs(each.path))
  )
}

interface Move extends Draft {
  readonly name: string
  readonly draft: string
  readonly folder: string
  readonly occupant: Occupant
}

const unnamed = ({ name, folder }: Move): Diagnostic =>
  warning("pull-unnamed", `It has no "name:", and some clients skip such a skill. Add "name: ${name}".`, {
    path: join(folder, SKILL_FILE)
  })

/** `unnamed` says this for every source, and of the file that the user can mend. */
const isSaidOfCopy = ({ code }: Diagnostic): boolean => code === "name-missing"

const checkOccupants = (moves: ReadonlyArray<Move>, force: boolean): Effect.Effect<void, PullRefused> => {
  const refuse = (problem: "repository" | "differs", what: string): Effect.Effect<void, PullRefused> => {
    const blocked = moves.filter(({ occupant }) => occupant === problem)
    const reason = `${what}: ${listFew(blocked.map(({ folder }) => folder))}.`
    return blocked.length === 0
      ? Effect.void
      : new PullRefused({ problem, skills: blocked.map(({ name }) => name), reason })
  }
  return Effect.zipRight(
    refuse("repository", "A git repository is never replaced. Move it away, or pull to another folder"),
    force ? Effect.void : refuse("differs", "What is there differs from the source, and only --force replaces it")
  )
}

/**
 * Writes skills from any source as folders, for agents that only read a disk. Every skill is copied and checked out
 * of sight before the first one is moved into place, and each appears whole or not at all.
 */
export const pull: (skills: Skills, options: PullOptions) => Effect.Effect<Pulled, PullError> = Effect.fn(
  "Authoring.pull"
)(function* (skills: Skills, options: PullOptions) {
  checkKnownOptions("pull", options, keysOnly("names", "out", "force", "cwd", "limits", "onProgress"))
  const { names, force = false, cwd, onProgress } = options
  const [out, limits] = [resolve(options.out), resolveLimits(options.limits)]
  const snapshot = yield* skills.snapshot({ cwd })
  const leftOut: Array<Diagnostic> = []
  const isForUsers = (skill: SkillDescriptor): boolean => {
    const why = names === "all" ? whyNotForUsers(snapshot, skill) : undefined
    const message = `${why}, so it was left out. To pull it, give its name.`
    if (why !== undefined) leftOut.push(warning("not-for-users", message, { path: shownPathOf(skill) }))
    return why === undefined
  }
  const wanted = [...(yield* names === "all" ? everyName(snapshot, isForUsers) : checkNames(skills, names, cwd))]
  const staging = wanted[0] === undefined ? out : yield* stagingIn(out, wanted[0][0])

  let done = 0
  const prepare = Effect.fnUntraced(function* ([name, asked]: readonly [string, string]) {
    const [draft, folder] = [join(staging, name), join(out, name)]
    const written = yield* writeDraft(skills, asked, draft, { cwd, limits })
    const occupant = yield* onDisk(name, folder, () => occupantOf(folder, draft, written.files))
    return { ...written, name, draft, folder, occupant } satisfies Move
  })
  const mayBeSkipped = (failure: PullError): failure is PullRefused =>
    names === "all" && failure._tag === "PullRefused" && ["tools", "restricted"].includes(failure.problem)
  const prepared = yield* Effect.forEach(
    wanted,
    (each) =>
      prepare(each).pipe(
        Effect.map(Either.right),
        Effect.catchIf(mayBeSkipped, ({ reason }) => Effect.succeed(Either.left(error("pull-skipped", reason)))),
        Effect.tap(() => onProgress?.(++done, wanted.length) ?? Effect.void)
      ),
    { concurrency: CONCURRENCY }
  )
  // A site's index does not tell which skills are internal, and their files do.
  const moves = prepared.flatMap((each) => (Either.isRight(each) && isForUsers(each.right.skill) ? [each.right] : []))
  yield* checkOccupants(moves, force)
  for (const { name, draft, folder, occupant } of moves)
    yield* onDisk(name, folder, () => putInPlace(draft, folder, occupant))

  const fromServer = "It comes from an MCP server, and is now a local skill, whose scripts run unasked. Review it."
  const raw = "It is raw. An agent that reads it from disk may load it with no policy."
  return {
    skills: moves.map(({ name, folder, skill, occupant }) => ({
      name,
      folder,
      source: skill.source,
      outcome: occupant === "same" ? "unchanged" : occupant === "none" ? "written" : "replaced"
    })),
    diagnostics: [
      ...(names === "all"
        ? snapshot.diagnostics
        : notesOn(
            snapshot,
            moves.map(({ skill }) => skill)
          )
      ).filter((each) => concernsCopy(each) && !isSaidOfCopy(each)),
      ...prepared.flatMap((each) => (Either.isLeft(each) ? [each.left] : [])),
      ...moves.flatMap(({ omissions }) => omissions),
      ...leftOut,
      ...moves.filter(({ declaresName }) => !declaresName).map(unnamed),
      ...moves.flatMap(({ skill, folder }) =>
        serverOf(skill) === undefined ? [] : [warning("pull-mcp", fromServer, { path: folder })]
      ),
      ...moves.flatMap(({ skill, folder }) =>
        skill.category === "raw" ? [warning("pull-raw", raw, { path: folder })] : []
      )
    ]
  } satisfies Pulled
}, Effect.scoped)
