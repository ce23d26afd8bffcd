/**
 * Keeping the server's own paths out of what a client over HTTP is told. They are of no use on another machine, and
 * show how this one is laid out. A skill's own text and files are never changed.
 * @module
 */

import { dirname, isAbsolute } from "node:path"
import { type CallToolResult, type InputRequiredResult, ProtocolError } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import { type Access, perListing } from "../../agent/Access.js"
import { coreTools } from "../../agent/tools/index.js"
import { behind, type Snapshot } from "../../service/Snapshot.js"
import type { SkillDescriptor } from "../../skill/Skill.js"

const HIDDEN = "…"

/** The folder that holds a skill, whether that is a folder or one file. */
const parentOf = ({ resourceBase, path }: SkillDescriptor): string =>
  dirname(resourceBase?.kind === "directory" ? resourceBase.path : (path ?? ""))

/** A separator may be doubled, as in JSON, or be the other system's. */
const patternOf = (folder: string): string =>
  folder
    .split(/[\\/]/)
    .map((name) => name.replace(/[$()*+.?[\]^{|}]/g, "\\$&"))
    .join(String.raw`(?:\\\\?|/)`)

/** Matches each folder that skills come from. A git checkout is not among the places searched, so skills are asked too. */
const foldersIn = (snapshot: Snapshot): RegExp => {
  const { listOnce } = behind(snapshot)
  const all = new Set([
    ...snapshot.providers.flatMap(({ searched }) => searched),
    ...listOnce("model").map(parentOf),
    ...listOnce("user").map(parentOf)
  ])
  const isFolder = (path: string): boolean => isAbsolute(path) && dirname(path) !== path
  const isInAnother = (path: string): boolean =>
    isFolder(dirname(path)) && (all.has(dirname(path)) || isInAnother(dirname(path)))
  const outermost = [...all].filter((path) => isFolder(path) && !isInAnother(path))
  if (outermost.length === 0) return /$./g
  // It must be a whole path, and not the end of a URL or the start of a longer name. In JSON it may follow `\n`.
  return new RegExp(String.raw`(?<=^|[^\w.~-]|\\[nrt])(?:${outermost.map(patternOf).join("|")})(?![\w-])`, "g")
}

const known = perListing<RegExp>()

type Conceal = (text: string) => string

const knownFolders = ({ skills, options }: Access): Effect.Effect<Conceal> =>
  Effect.map(skills.snapshot({ cwd: options.cwd }), (snapshot) => {
    const folders = known(snapshot, "", () => foldersIn(snapshot))
    return (text) => text.replace(folders, HIDDEN)
  })

/** The folders of any other absolute path, such as a link's target. One in double quotes is the caller's own. */
const ANY_FOLDERS = /(?<=^|[\s('])(?:[A-Za-z]:|\\)?(?:[\\/][^\s\\/]+)+(?=[\\/][^\s\\/])/g

/** For the library's own messages, which lose nothing with a path. */
const anyFolders = (access: Access): Effect.Effect<Conceal> =>
  Effect.map(knownFolders(access), (conceal) => (text) => conceal(text).replace(ANY_FOLDERS, HIDDEN))

const mayHavePath = (text: string): boolean => /[\\/]/.test(text)

export const concealFailure = (access: Access, failure: ProtocolError): Effect.Effect<never, ProtocolError> =>
  mayHavePath(failure.message)
    ? Effect.flatMap(anyFolders(access), (conceal) =>
        Effect.fail(new ProtocolError(failure.code, conceal(failure.message)))
      )
    : Effect.fail(failure)

const isCallResult = (result: CallToolResult | InputRequiredResult): result is CallToolResult => "content" in result

/** What a skill's own tool gives is its data, and loses only the folders that skills come from. */
export const concealResult = (
  access: Access,
  tool: string,
  result: CallToolResult | InputRequiredResult
): Effect.Effect<CallToolResult | InputRequiredResult> => {
  const isCore = coreTools(access).some(({ name }) => name === tool)
  if (!isCallResult(result) || (isCore && !result.isError)) return Effect.succeed(result)
  return Effect.map(isCore ? anyFolders(access) : knownFolders(access), (conceal) => ({
    ...result,
    content: result.content.map((part) => (part.type === "text" ? { ...part, text: conceal(part.text) } : part))
  }))
}
