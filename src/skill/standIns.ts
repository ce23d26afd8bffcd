/**
 * Files that stand in for others: a Git LFS pointer, and a link that git checked out as text, as it does on Windows.
 * Each is served as it is, and named for what it is.
 * @module
 */
import * as Effect from "effect/Effect"
import { type Diagnostic, type Position, warning } from "./Diagnostic.js"
import { pathSegments, SKILL_FILE } from "./paths.js"
import type { SkillFiles } from "./Tool.js"

export type StandIn = { readonly kind: "lfs" } | { readonly kind: "link"; readonly target: string }

/** No larger file is one. */
export const MAX_STAND_IN_BYTES = 1024

const decoder = new TextDecoder()

const shortText = (bytes: Uint8Array): string => (bytes.length <= MAX_STAND_IN_BYTES ? decoder.decode(bytes) : "")

export const isLfsPointer = (bytes: Uint8Array): boolean =>
  shortText(bytes).startsWith("version https://git-lfs.github.com/spec/")

/**
 * Git writes a link's target with no line end. Many small files hold one word, so it takes two of three signs: no line
 * end, a leading `../`, and a target that `exists`.
 */
export const standInOf = (
  bytes: Uint8Array,
  exists: (target: string) => boolean = () => false
): StandIn | undefined => {
  if (isLfsPointer(bytes)) return { kind: "lfs" }
  const [, target, lineEnd] = /^([^\p{Cc}\uFFFD"<>|*?]+)(\r?\n)?$/u.exec(shortText(bytes)) ?? []
  if (target === undefined || !/[\p{L}\p{N}]/u.test(target)) return undefined
  const signs = Number(lineEnd === undefined) + Number(/^\.\.[\\/]/.test(target))
  return signs === 2 || (signs === 1 && exists(target)) ? { kind: "link", target } : undefined
}

/** What it is, to follow "It is". */
export const natureOf = (standIn: StandIn): string =>
  standIn.kind === "lfs"
    ? "a Git LFS pointer, and not the file itself"
    : `a link to "${standIn.target}" that git checked out as text, as it does on Windows`

/** What it is and how to mend that, in whole sentences. */
export const explainStandIn = (standIn: StandIn): string =>
  `It is ${natureOf(standIn)}. ${
    standIn.kind === "lfs"
      ? 'Run "git lfs pull" in a clone, or commit the file itself.'
      : 'Clone with "git clone -c core.symlinks=true", or put a copy in its place.'
  }`

export const describeStandIn = (standIn: StandIn, at: Position): Diagnostic =>
  standIn.kind === "lfs"
    ? warning("git-lfs-pointer", explainStandIn(standIn), at)
    : warning("link-as-text", explainStandIn(standIn), at)

/** The same files, which tell `onStandIn` of each one that is read. */
export const noticingStandIns = (files: SkillFiles, onStandIn: (path: string, found: StandIn) => void): SkillFiles => {
  let listed: ReadonlySet<string> = new Set()
  return {
    get: files.get,
    listResources: (name) =>
      Effect.tap(files.listResources(name), (resources) => {
        listed = new Set(resources.map(({ path }) => path)).add(SKILL_FILE)
      }),
    readResource: (name, path) =>
      Effect.tap(files.readResource(name, path), (bytes) => {
        const found = standInOf(bytes, (target) => listed.has(pathSegments(`${path}/../${target}`).join("/")))
        if (found !== undefined) onStandIn(path, found)
      })
  }
}
