/**
 * Which of the files in a skill's folder are the skill's. Every route that lists, reads or copies them asks here.
 *
 * A **secret** is for the host and for the skill's own scripts alone. **Clutter** is what a package manager, an editor
 * or a mount left there: it can be read by its path, but is not listed, counted or exported. **Evaluation files** go
 * with every copy of a skill, but hold the expected answers, so no model is shown them.
 * @module
 */
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import { lowerBound } from "../internal/sorted.js"
import { type Diagnostic, type Position, warning } from "./Diagnostic.js"
import type { Limits } from "./Limits.js"
import { isSkillFileName, pathSegments } from "./paths.js"
import type { Resource } from "./Skill.js"
import type { SkillFiles } from "./Tool.js"
import type { ApprovalRequest } from "./ToolError.js"

/** Folders of history and of installed packages. No skill is looked for in them. */
export const SKIPPED_FOLDERS: ReadonlySet<string> = new Set([
  ".git",
  "node_modules",
  ".venv",
  "__pycache__",
  "site-packages"
])

/**
 * Whether a walk for skills passes over an entry. Kubernetes swaps a mount's dated folders at each update, so a skill
 * there is found by its link, which lasts.
 */
export const isSkipped = (name: string): boolean =>
  SKIPPED_FOLDERS.has(name) || (name[0] === "." && MOUNT_INTERNAL.test(name))

/** Whether an entry of this name makes its folder a Python environment, whatever that folder is called. */
export const marksEnvironment = ({ name }: { readonly name: string }): boolean =>
  name === "pyvenv.cfg" || name === "conda-meta"

const CLUTTER = new Set([
  ...SKIPPED_FOLDERS,
  ...["bower_components", "__pypackages__", ".pnpm-store", ".npm", ".tox", ".nox", ".gradle", ".turbo", ".cache"],
  ...[".pytest_cache", ".mypy_cache", ".ruff_cache", ".parcel-cache", ".ipynb_checkpoints", ".eslintcache"],
  ...[".ds_store", "thumbs.db", "desktop.ini", "__macosx", "lost+found", ".snapshot", ".zfs"]
])

/** Kubernetes' `..data` and its dated folders, macOS's `._name`, and the open files that NFS and FUSE keep. */
const MOUNT_INTERNAL = /^(?:\.\.(?:data|\d{4}_)|\._|\.nfs[\da-f]{8}|\.fuse_hidden)/

const CREDENTIAL_STORES = new Set([
  ...[".flaskenv", ".dev.vars", ".netrc", "_netrc", ".pgpass", ".npmrc", ".pypirc", ".git-credentials"],
  ...[".ssh", ".aws", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
])

/** `.env`, `.env.local` and `.envrc`, also as an editor's backup. */
const DOT_ENV = /^#?\.env(?:rc)?(?:$|[._~#-])/

/** `prod.env`, and its copies. */
const NAMED_ENV = /\.env(?:\.(?:local|bak|old|orig)|~)?$/

/** `.env.example` and `sample.env` tell a reader which variables to set. */
const TEMPLATE = /[._-](?:example|sample|template|dist)(?:\.env)?$|^(?:example|sample|template)\.env$/

/** As the most lenient disk reads it. Windows ignores case, a stream's name, and dots and spaces at the end. */
const plainName = (name: string): string => {
  let end = name.includes(":") ? name.indexOf(":") : name.length
  while (name[end - 1] === "." || name[end - 1] === " ") end--
  return name.slice(0, end).toLowerCase()
}

/** Why a skill may not have what a link, or a path to a shared file, leads to. A `foreign` file is another skill's. */
export type Refusal = "secret" | "repository" | "outside" | "hidden" | "foreign"

/** Why a file is not shared. Git would run what a `repository` folder's configuration names. */
type Reason = Refusal | "clutter" | "nested" | "broken" | "loop" | "evaluation"

/** A file, or a whole folder, that is left out. */
export interface Omission {
  readonly path: string
  readonly reason: Reason
}

const reasonFor = (given: string, isLast: boolean): Reason | undefined => {
  const name = plainName(given)
  if (name === ".git") return "repository"
  if (CLUTTER.has(name) || MOUNT_INTERNAL.test(name)) return "clutter"
  const isEnv = (DOT_ENV.test(name) || (isLast && NAMED_ENV.test(name))) && !TEMPLATE.test(name)
  return isEnv || CREDENTIAL_STORES.has(name) ? "secret" : undefined
}

/** Each folder on a path, and its file, that is a reason not to share it. The outermost is first. */
const omissionsOn = (path: string): Array<Omission> => {
  const names = path.split(/[\\/]/)
  const normal = names.join("/")
  let end = -1
  return names.flatMap((name, index) => {
    end += name.length + 1
    const reason = reasonFor(name, index === names.length - 1)
    return reason === undefined ? [] : [{ path: normal.slice(0, end), reason }]
  })
}

/** Why a path is not among a skill's shared files, as far as the path alone tells. */
export const omissionOf = (path: string): Omission | undefined => omissionsOn(path)[0]

/** Whether only the host and the skill's own scripts may read a path. */
export const isSecret = (path: string): boolean => omissionsOn(path).some(({ reason }) => reason !== "clutter")

export const MAY_HOLD_SECRETS = "it may hold secrets"

export const EVALUATION_FOLDER = "evals"

/** What a path holds, if it is an evaluation file. Those lie in `evals`, or beside `SKILL.md`. */
export const evaluationKindOf = (path: string): "triggers" | "cases" | undefined => {
  const [name = "", folder = EVALUATION_FOLDER, above] = path.split(/[\\/]/).map(plainName).reverse()
  if (folder !== EVALUATION_FOLDER || above !== undefined) return undefined
  return name === "evals.json"
    ? "cases"
    : /^(?:trigger[-_]evals|eval[-_]queries)\.json$/.test(name)
      ? "triggers"
      : undefined
}

/** An evaluation file, or anything else in `evals`, such as a case's input. */
export const isForEvaluation = (path: string): boolean =>
  evaluationKindOf(path) !== undefined ||
  (path.includes("/") && plainName(path.slice(0, path.indexOf("/"))) === EVALUATION_FOLDER)

const hidesEvaluation = ({ audience, isForModel }: ReadTerms): boolean => audience === "shared" && isForModel === true

/** Why a reader on these terms may not have a path. The rest of `evals` stays open, since a skill's text may point there. */
export const whyClosed = (path: string, terms: ReadTerms): string | undefined => {
  if (terms.audience === "shared" && isSecret(path)) return MAY_HOLD_SECRETS
  return hidesEvaluation(terms) && evaluationKindOf(path) ? `it ${EXPLANATIONS.evaluation}` : undefined
}

const EXPLANATIONS: Readonly<Record<Reason, string>> = {
  secret: "may hold secrets",
  repository: "is a repository's own data",
  clutter: "holds installed packages, a cache or the system's own data",
  nested: "belongs to a skill that the host has restricted",
  outside: "is a link that leads out of the skill, and out of any repository or plugin that holds it",
  hidden: "leads to a dot file, or into a dot folder, outside the skill",
  foreign: "leads into another skill",
  broken: "is a link that leads to nothing",
  loop: "is a link to a folder that holds it",
  evaluation: "is for evaluating the skill, and not for using it"
}

/** Whether a reader lacks a file that the skill's author meant it to have, because a link cannot be followed. */
export const isLostLink = ({ reason }: Omission): boolean =>
  reason === "outside" || reason === "foreign" || reason === "broken"

/** The diagnostic for one omission. */
export const describeOmission = (skill: string, omission: Omission, at: Position): Diagnostic => {
  const message = `${JSON.stringify(omission.path)} ${EXPLANATIONS[omission.reason]}, so it is left out of "${skill}".`
  return isLostLink(omission) ? warning("link-left-out", message, at) : warning("file-left-out", message, at)
}

/** Who gets a skill's files. `shared` is a model, an MCP client, a site, a database or a copy. */
type Audience = "host" | "shared" | "script"

/** What the library's own callers say about a read, beyond its lookup. */
export interface ReadTerms {
  /** By default `shared` if the lookup has an invoker, and else `host`. */
  readonly audience?: Audience | undefined
  /** By default, whether the lookup has an invoker. A client that copies whole skills is no model. */
  readonly isForModel?: boolean | undefined
  readonly listsClutter?: boolean | undefined
  /** For a listing that need not read the skill's own file: it has just been read, or nobody has allowed that yet. */
  readonly fetchesNothing?: boolean | undefined
  readonly onOmission?: ((omission: Omission) => void) | undefined
  /** For `script`: the version of the skill whose scripts a person has allowed. */
  readonly allowedVersion?: string | undefined
  /** For a provider: the folder of the plugin that the skill was listed with. */
  readonly pluginRoot?: string | undefined
  /** The other MCP servers whose skills the reading model has loaded. */
  readonly otherServers?: ReadonlyArray<string> | undefined
  /** It makes no usage event: it is a part of a use that has one, or repeats an earlier use. */
  readonly isUnreported?: boolean | undefined
  /** For a call: the grant that was taken for it. Nobody is asked, and no other grant is looked for. */
  readonly grant?: ApprovalRequest | undefined
}

export const NO_TERMS: ReadTerms = {}

/** They travel with the fiber, so that they pass through a host's own `SkillFiles` and no host can set them. */
export const currentTerms: FiberRef.FiberRef<ReadTerms> = FiberRef.unsafeMake(NO_TERMS)

export const withTerms = <A, E, R>(effect: Effect.Effect<A, E, R>, terms: ReadTerms): Effect.Effect<A, E, R> =>
  Effect.locallyWith(effect, currentTerms, (outer) => ({ ...outer, ...terms }))

export const unreported = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  withTerms(effect, { isUnreported: true })

/** The same files, read on these terms. */
export const onTerms = (files: SkillFiles, termsFor: (name: string) => ReadTerms): SkillFiles => ({
  get: (name) => withTerms(files.get(name), termsFor(name)),
  listResources: (name) => withTerms(files.listResources(name), termsFor(name)),
  readResource: (name, path) => withTerms(files.readResource(name, path), termsFor(name))
})

/** A file as a provider lists it. Only a provider can tell what the link behind a harmless name leads to. */
export interface ListedFile extends Resource {
  readonly leftOutAs?: Reason
}

/** The listed files that these terms allow. `closedFolders` end in `/`, and hold other skills. */
export const selectFiles = (
  listed: ReadonlyArray<ListedFile>,
  terms: ReadTerms,
  closedFolders: ReadonlyArray<string>
): Array<Resource> => {
  const { audience, listsClutter, onOmission } = terms
  const folders = new Map<string, Reason>(closedFolders.map((folder) => [folder, "nested"]))
  for (const { path } of listsClutter ? [] : listed) {
    const names = path.split("/")
    const marker = names.findIndex((name) => marksEnvironment({ name }))
    if (marker > 0) folders.set(`${names.slice(0, marker).join("/")}/`, "clutter")
  }
  // With no folder inside another, only the last one that sorts before a path can hold it, however deep that path is.
  const outermost: Array<string> = []
  for (const folder of [...folders.keys()].sort()) {
    const last = outermost.at(-1)
    if (last === undefined || !folder.startsWith(last)) outermost.push(folder)
  }
  const isKept = ({ reason }: Omission): boolean =>
    reason === "clutter" ? listsClutter === true : audience === "host" || (audience === "script" && reason === "secret")
  const omissionFor = ({ path, leftOutAs }: ListedFile): Omission | undefined => {
    const folder = outermost[lowerBound(outermost, (each) => each <= path) - 1]
    const reason = folder && path.startsWith(folder) ? folders.get(folder) : undefined
    if (folder !== undefined && reason !== undefined) return { path: folder.slice(0, -1), reason }
    if (hidesEvaluation(terms) && isForEvaluation(path)) return { path, reason: "evaluation" }
    return leftOutAs ? { path, reason: leftOutAs } : omissionsOn(path).find((each) => !isKept(each))
  }
  return listed.filter((file) => {
    const omission = omissionFor(file)
    if (omission !== undefined) onOmission?.(omission)
    return omission === undefined
  })
}

type FileLimit = Pick<Limits, "filesPerSkill">

const MAX_CLUTTER = 50_000

/** The most files that a source may hand over for one skill. Clutter is not counted, but it must end somewhere. */
export const maxFilesWithClutter = ({ filesPerSkill }: FileLimit): number => filesPerSkill + MAX_CLUTTER

/** The maximum that a skill with these files is over, if any. `filesPerSkill` counts neither clutter nor `SKILL.md`. */
export const exceededFileLimit = (paths: ReadonlyArray<string>, limits: FileLimit): number | undefined => {
  if (paths.length <= limits.filesPerSkill) return undefined
  if (paths.length > maxFilesWithClutter(limits)) return maxFilesWithClutter(limits)
  const listed = paths.map((path) => ({ path: pathSegments(path).join("/") }))
  const counted = selectFiles(listed, { audience: "host" }, []).filter(({ path }) => !isSkillFileName(path))
  return counted.length > limits.filesPerSkill ? limits.filesPerSkill : undefined
}
