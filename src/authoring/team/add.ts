/**
 * `add`: skills from a repository, a site or a folder, installed and recorded in the lock.
 * @module
 */
import { resolve } from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberRef from "effect/FiberRef"
import * as LogLevel from "effect/LogLevel"
import * as Order from "effect/Order"
import type * as Scope from "effect/Scope"
import { callback, checkOptions, type Rule, text, texts } from "../../internal/options.js"
import { listFew } from "../../internal/text.js"
import { concernsCopy, whyNotForUsers } from "../../service/exports.js"
import type { Snapshot } from "../../service/Snapshot.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { type SkillDescriptor, shownPathOf } from "../../skill/Skill.js"
import { DEFAULT_OUT, type LockEntry } from "../../sources/filesystem/lock/Lock.js"
import { expandHome, isWithin } from "../../system/paths.js"
import { webUrl } from "../../system/urls.js"
import { realPathOf } from "../disk.js"
import { checkNames, isOutage, notesOn } from "../pull/pull.js"
import { errorsAbout, matcherFor } from "../why/Sighting.js"
import { beginChange } from "./Change.js"
import { asRefusal, copySkills } from "./Copy.js"
import { type LockError, type LockRefused, refuse } from "./errors.js"
import { checkTag } from "./fetch.js"
import { type Arrival, type Installation, type InstallOptions, install, installRules } from "./install.js"
import { identityOf, keysOf, type Meaning, meaningOf, originOf } from "./Origin.js"
import { makeProgress, openProject, outFolder, type Project, relativeTo, resolvedPathOf } from "./Project.js"
import { openLatest, type Upstream } from "./Upstream.js"

/** Which skills to add, from where and to where. */
export interface AddOptions extends InstallOptions {
  /** Any address that `--git` or `--url` takes, or the path of a folder or of one skill's archive. */
  readonly source: string
  /** `"all"` leaves out internal skills and test fixtures. With none, the source must have one skill, or its address name one. */
  readonly names?: ReadonlyArray<string> | "all" | undefined
  /** The skills folder, below the lock's own. `.agents/skills` there by default. */
  readonly out?: string | undefined
  /** Called, before anything is fetched, with the whole address that a shorthand stands for. */
  readonly onAddress?: ((text: string) => Effect.Effect<void>) | undefined
}

const namesRule: Rule = [(value) => value === "all" || texts[0](value), 'a list of texts, or "all"']

/** The first of the address's meanings that answers. An https URL does not tell a site from a repository. */
const openFirst = Effect.fnUntraced(function* (
  project: Project,
  { origins }: Meaning
): Effect.fn.Return<Upstream, LockRefused, Scope.Scope> {
  const reasons: Array<string> = []
  for (const origin of origins) {
    const opened = yield* Effect.either(openLatest(project, origin))
    const snapshot = Either.isRight(opened) ? yield* opened.right.catalog.snapshot() : undefined
    const outages = snapshot?.diagnostics.filter((each) => isOutage(each) || each.code === "nothing-pinned") ?? []
    if (Either.isRight(opened) && outages.length === 0) return opened.right
    const reason = Either.isLeft(opened) ? opened.left.reason : outages.map(({ message }) => message).join(" ")
    reasons.push(origins.length === 1 ? reason : `As a ${origin.kind === "git" ? "repository" : "site"}: ${reason}`)
  }
  return yield* refuse("source", reasons.join(" "))
})

interface Choice {
  readonly skills: ReadonlyArray<{ readonly name: string; readonly asked: string }>
  readonly isAll?: boolean
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const notForUsers = (snapshot: Snapshot, skill: SkillDescriptor): Array<Diagnostic> => {
  const why = whyNotForUsers(snapshot, skill)
  const message = `${why}, so it was left out. To add it, give its name.`
  return why === undefined ? [] : [warning("not-for-users", message, { path: shownPathOf(skill) })]
}

const credentialsLeftOut = (source: string): Array<Diagnostic> => {
  const { username, password, search = "" } = webUrl(source) ?? {}
  const message =
    "The address's credentials are not in the lock. For sync and update, give them to git's credential helper, or in --config."
  return username || password || /^\?(?!tab=)/.test(search) ? [warning("lock-credentials", message)] : []
}

const choose = Effect.fnUntraced(function* (
  { catalog, origin }: Upstream,
  names: ReadonlyArray<string> | "all"
): Effect.fn.Return<Choice, LockError> {
  const snapshot = yield* catalog.snapshot()
  if (names !== "all" && names.length > 0) {
    const chosen = yield* Effect.mapError(checkNames(catalog, names, undefined), (failure) => {
      const [cause] = failure._tag === "SkillNotFound" ? errorsAbout(snapshot, matcherFor(failure.skill)) : []
      if (cause) return refuse("source", `${cause.path}: ${cause.message}`)
      if (failure._tag !== "SkillNotFound" || failure.suggestions.length > 0) return asRefusal(failure)
      const all = listFew(snapshot.skills.map(({ name }) => name)) || "none"
      return refuse(
        "name",
        `There is no skill named "${failure.skill}". ${identityOf(origin)} has ${all}.`,
        failure.skill
      )
    })
    const about = snapshot.skills.filter(({ name }) => chosen.has(name))
    return { skills: Array.from(chosen, ([name, asked]) => ({ name, asked })), diagnostics: notesOn(snapshot, about) }
  }
  const isForUsers = (skill: SkillDescriptor): boolean => whyNotForUsers(snapshot, skill) === undefined
  const all = snapshot.skills.filter(isForUsers).map(({ name }) => name)
  if (all.length === 0) {
    const causes = snapshot.diagnostics.slice(0, 3).map(({ path, message }) => (path ? `${path}: ${message}` : message))
    return yield* refuse("source", [`${identityOf(origin)} has no skill to add.`, ...causes].join(" "))
  }
  if (names !== "all" && all.length > 1) {
    const shown = all.length > 50 ? listFew(all) : all.join(", ")
    return yield* refuse("name", `Name the skills to add, or give --all. ${identityOf(origin)} has ${shown}.`, ...all)
  }
  const leftOut = snapshot.skills.flatMap((skill) => notForUsers(snapshot, skill))
  const skills = all.map((name) => ({ name, asked: name }))
  return { skills, isAll: true, diagnostics: [...snapshot.diagnostics, ...leftOut] }
})

/** As it is written if that is below the lock, so that a link within the project is recorded as itself. */
const outOf = ({ folder }: Project, given: string): string => {
  const path = resolve(expandHome(given))
  return isWithin(folder, path) ? relativeTo(folder, path) : relativeTo(realPathOf(folder), resolvedPathOf(path))
}

/** The entry that the skill will have, without its digests. One from the same source keeps its other keys. */
const entryFor = Effect.fnUntraced(function* (
  project: Project,
  { origin, commit }: Upstream,
  name: string,
  { out: given, force }: AddOptions
): Effect.fn.Return<LockEntry, LockRefused> {
  const previous = project.lock.entries.get(name)
  const out = given === undefined ? (previous?.out ?? DEFAULT_OUT) : outOf(project, given)
  yield* outFolder(project, out)
  const keys = keysOf(origin, project.folder)
  if (previous === undefined) return { key: name, name, out, written: keys }
  if (previous.out !== out)
    return yield* refuse("taken", `The lock has "${name}" in ${previous.out}. Remove it first.`, name)
  const from = Either.getOrElse(Either.map(originOf(previous.written, project.folder), identityOf), () => "elsewhere")
  if (from !== identityOf(origin)) {
    if (force) return { key: previous.key, name, out, written: keys }
    return yield* refuse("taken", `The lock has "${name}" from ${from}. Remove it first, or give --force.`, name)
  }
  if (!force && commit !== undefined && previous.written.ref === keys.ref)
    yield* checkTag(previous, { commit, isTag: true })
  return { ...previous, written: { ...previous.written, ref: keys.ref } }
})

/**
 * Installs skills and records each in the lock, with its commit and a digest of each file. Adding a skill again, as from
 * another tag, is an update. Every skill is copied and checked before the first is moved into place.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { add } from "effect-skills/authoring"
 *
 * await Effect.runPromise(add({ source: "https://git.example.com/team/skills.git#stable", names: ["tides"] }))
 * ```
 */
export const add: (options: AddOptions) => Effect.Effect<Installation, LockError> = Effect.fn("Authoring.add")(
  function* (options: AddOptions) {
    checkOptions("add", options, { ...installRules, source: text, names: namesRule, out: text, onAddress: callback })
    const project = yield* openProject(options, { isReadOnly: options.dryRun, mayBeNew: true })
    const meaning = yield* meaningOf(options.source)
    if (meaning.notice !== undefined) yield* options.onAddress?.(meaning.notice) ?? Effect.void
    const change = yield* beginChange(project)
    // A meaning that is tried in vain is no outage to log.
    const upstream = yield* Effect.locallyWith(
      openFirst(project, meaning),
      FiberRef.currentMinimumLogLevel,
      Order.max(LogLevel.Order)(LogLevel.Error)
    )
    const [first] = meaning.origins
    const { names = [] } = options
    const inAddress = (first.kind === "git" && first.include) || []
    const chosen = yield* choose(
      upstream,
      names === "all" ? (inAddress.length > 0 ? inAddress : names) : [...inAddress, ...names]
    )

    const asked = yield* Effect.forEach(chosen.skills, ({ name, asked }) =>
      Effect.map(entryFor(project, upstream, name, options), (entry) => ({ entry, asked }))
    )
    const onCopied = makeProgress(project, asked.length)
    const copies = yield* copySkills(project, upstream, asked, { draftFor: change.draftFor, onCopied })
    const arrivals = yield* Effect.forEach(asked, ({ entry }, at): Effect.Effect<Arrival, LockRefused> => {
      const [copy, previous] = [copies[at], project.lock.entries.get(entry.name)]
      return copy
        ? Effect.succeed({ previous, entry, upstream, copy })
        : refuse("source", `Skill "${entry.name}" is no longer there.`, entry.name)
    })
    // A site's index does not tell which skills are internal, and their files do.
    const snapshot = yield* upstream.catalog.snapshot()
    const [internal, wanted] = Arr.partition(
      arrivals,
      ({ copy }) => !chosen.isAll || !whyNotForUsers(snapshot, copy.skill)
    )
    const installation = yield* install(project, change, wanted, options)
    const diagnostics = [
      ...chosen.diagnostics.filter(concernsCopy),
      ...internal.flatMap(({ copy }) => notForUsers(snapshot, copy.skill)),
      ...credentialsLeftOut(options.source),
      ...installation.diagnostics
    ]
    return { ...installation, diagnostics }
  },
  Effect.scoped
)
