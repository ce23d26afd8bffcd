/**
 * `read_skill_resource`: one of a skill's files as text, an image or a notice, or one of its folders as a list.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Encoding from "effect/Encoding"
import { counted, shorten } from "../../internal/text.js"
import type { Lookup } from "../../service/Skills.js"
import { useOfFile } from "../../service/UsageLog.js"
import { decodeText, toAsciiCompatible } from "../../skill/file/decodeText.js"
import { compareText } from "../../skill/names.js"
import { isAbsolutePath, nearPaths, pathSegments, plainPath } from "../../skill/paths.js"
import type { Invoker } from "../../skill/Skill.js"
import { InvalidResourcePath, type ResourceNotFound } from "../../skill/SkillError.js"
import { natureOf, standInOf } from "../../skill/standIns.js"
import type { Access } from "../Access.js"
import { type ToolResult, textResult, WrongCall } from "../AgentTool.js"
import { ATTACHED, isAttachable } from "../images.js"
import { contained, field, note, wrap } from "../markup.js"
import { FILE_PAGE_SIZE, pageOf } from "../pages.js"

const SIGNATURES: ReadonlyArray<readonly [RegExp, string]> = [
  [/^\x89PNG\r\n/, "image/png"],
  [/^\xFF\xD8\xFF/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
  [/^%PDF-/, "application/pdf"]
]

/** By the first bytes, since a name can be wrong and model providers refuse a mislabelled image. */
export const mediaTypeOf = (bytes: Uint8Array): string | undefined => {
  const head = String.fromCharCode(...bytes.subarray(0, 12))
  return SIGNATURES.find(([signature]) => signature.test(head))?.[1]
}

const ESCAPE = 0x1b
const isControl = (byte: number): boolean => byte < 0x20 && (byte < 0x09 || byte > 0x0d) && byte !== ESCAPE

/** The file as text, unless reading it so would mangle it. */
export const asText = (file: Uint8Array): { readonly text: string; readonly encoding?: string } | undefined => {
  const bytes = toAsciiCompatible(file)
  if (bytes.includes(0)) return undefined
  const { text, isUtf8 } = decodeText(bytes)
  if (isUtf8) return { text }
  // Western text has an accent here and there. Many high bytes mean another encoding, or none.
  const high = bytes.reduce((sum, byte) => sum + (byte >> 7), 0)
  return high <= bytes.length / 4 && !bytes.some(isControl) ? { text, encoding: "windows-1252" } : undefined
}

const MAX_ROWS = 100
const MAX_PATH = 300

/** What stands directly in a folder. A subfolder ends in `/`, and maps to the files below it. */
const entriesOf = (folder: string, paths: ReadonlyArray<string>): Map<string, Array<string>> => {
  const entries = new Map<string, Array<string>>()
  for (const path of paths) {
    const entry = path.slice(0, path.indexOf("/", folder.length) + 1 || undefined)
    const below = entries.get(entry) ?? []
    entries.set(entry, below)
    below.push(path)
  }
  return entries
}

const rowsOf = (entries: ReadonlyMap<string, ReadonlyArray<string>>): Array<string> =>
  [...entries]
    .sort(([left], [right]) => Number(right.endsWith("/")) - Number(left.endsWith("/")) || compareText(left, right))
    .map(([path, { length }]) =>
      path.endsWith("/")
        ? `<folder files="${length}">${field(shorten(path, MAX_PATH))}</folder>`
        : `<file>${field(shorten(path, MAX_PATH))}</file>`
    )

/** A row for each entry of one folder, given as `""` or with its final `/`. */
const folderRows = (folder: string, paths: ReadonlyArray<string>): Array<string> =>
  rowsOf(
    entriesOf(
      folder,
      paths.filter((path) => path.startsWith(folder))
    )
  )

/** A skill's files in at most 100 rows. The smallest folders are opened first. */
export const foldedRows = (paths: ReadonlyArray<string>): Array<string> => {
  const entries = entriesOf("", paths)
  const folders = [...entries]
  for (let tries = 0; tries < 4 * MAX_ROWS && entries.size <= MAX_ROWS; tries++) {
    const [folder, below] = folders.sort((left, right) => right[1].length - left[1].length).pop() ?? []
    if (folder === undefined || below === undefined) break
    if (!folder.endsWith("/")) continue
    const inside = entriesOf(folder, below)
    if (entries.size + inside.size - 1 > MAX_ROWS) continue
    entries.delete(folder)
    for (const [path, files] of inside) entries.set(path, files)
    folders.push(...inside)
  }
  const rows = rowsOf(entries)
  const more = rows.length - MAX_ROWS
  return [
    ...rows.slice(0, MAX_ROWS),
    ...(more > 0 ? [`And ${counted(more, "more item")}. Read the path "." to list them.`] : []),
    ...(rows[0]?.startsWith("<folder") ? ["Read a folder's path to list it."] : [])
  ]
}

interface ReadRequest {
  readonly name: string
  readonly path: string
  readonly page?: number | undefined
  readonly invoker: Invoker
  readonly heldTo?: string | undefined
  readonly callId?: string | undefined
  readonly loaded?: Lookup["loaded"]
}

/** A model can do little with base64, and pays dearly for it. */
const MAX_BASE64_BYTES = 6 * 1024

const describeFile = (
  { options, pageSize }: Access,
  { name, path, page }: ReadRequest,
  bytes: Uint8Array
): Effect.Effect<ToolResult, WrongCall> => {
  const type = mediaTypeOf(bytes)
  const decoded = type === undefined ? asText(bytes) : undefined
  if (decoded !== undefined)
    return Effect.map(pageOf(contained(decoded.text), pageSize ?? FILE_PAGE_SIZE, page), ({ text, label, next }) => {
      const header = { skill: name, path: shorten(path, MAX_PATH), encoding: decoded.encoding, page: label }
      const standIn = standInOf(bytes)
      const caveat = standIn ? [note(`This is ${natureOf(standIn)}.`)] : []
      return textResult(wrap("skill_file", header, [text, ...next, ...caveat].join("\n")))
    })
  const header = { skill: name, path, type: type ?? "application/octet-stream", bytes: String(bytes.length) }
  if (type?.startsWith("image/") && options.images !== false && isAttachable(bytes)) {
    const text = wrap("skill_file", header, ATTACHED)
    const image = { type: "image", data: Encoding.encodeBase64(bytes), mimeType: type } as const
    return Effect.succeed({ content: [{ type: "text", text }, image], isError: false })
  }
  const tooLarge = `This is a binary file of ${counted(bytes.length, "byte")}, too large to show. Give its path to a tool that can open it.`
  return Effect.succeed(
    textResult(
      bytes.length <= MAX_BASE64_BYTES
        ? wrap("skill_file", { ...header, encoding: "base64" }, Encoding.encodeBase64(bytes))
        : wrap("skill_file", header, note(tooLarge))
    )
  )
}

/** A path that is no file may be a folder. If it is not, `otherwise` answers, and gets the skill's files. */
const listFolder = Effect.fnUntraced(function* (
  access: Access,
  { name, path, page, invoker, heldTo, callId }: ReadRequest,
  failure: ResourceNotFound | InvalidResourcePath,
  otherwise: (paths: ReadonlyArray<string>) => Effect.Effect<ToolResult, Error>
): Effect.fn.Return<ToolResult, Error> {
  if (failure._tag === "InvalidResourcePath" && failure.instead !== undefined) {
    const isReachable = yield* Effect.isSuccess(access.admit(failure.instead.skill, invoker))
    return yield* isReachable ? failure : new InvalidResourcePath({ skill: name, path, reason: failure.reason })
  }
  const files = yield* Effect.orElseSucceed(
    access.skills.listResources(name, { ...access.lookup(invoker, callId), heldTo }),
    () => []
  )
  const paths = files.map((file) => file.path)
  const folder = pathSegments(path)
    .map((segment) => `${segment}/`)
    .join("")
  const rows = isAbsolutePath(path) ? [] : folderRows(folder, paths)
  if (rows.length === 0) return yield* otherwise(paths)
  const { text, label, next } = yield* pageOf(rows.join("\n"), access.pageSize ?? FILE_PAGE_SIZE, page)
  return textResult(
    wrap(
      "skill_resources",
      { skill: name, folder: shorten(folder, MAX_PATH) || ".", page: label },
      [text, ...next].join("\n")
    )
  )
})

const withNearPaths = (failure: Error, path: string, paths: ReadonlyArray<string>): Error => {
  const near = nearPaths(path, paths).flatMap((each) => (each === path ? [] : JSON.stringify(shorten(each, MAX_PATH))))
  return near.length === 0
    ? failure
    : new WrongCall({ message: `${failure.message} Did you mean ${near.join(" or ")}?` })
}

/** Reads the request's path or, if there is nothing there, the path that it is `meant` as. */
const readPath = (access: Access, request: ReadRequest, meant: string): Effect.Effect<ToolResult, Error> => {
  const { name, path, invoker, callId, heldTo, loaded } = request
  return access.skills.readResource(name, path, { ...access.lookup(invoker, callId), heldTo, loaded }).pipe(
    Effect.flatMap((bytes) => describeFile(access, request, bytes)),
    Effect.catchTag("ResourceNotFound", "InvalidResourcePath", (failure) =>
      listFolder(access, request, failure, (paths) =>
        meant === path
          ? Effect.fail(withNearPaths(failure, path, paths))
          : readPath(access, { ...request, path: meant }, meant)
      )
    )
  )
}

/** One of a skill's files or folders, for a model, by its path or as the skill's text mentions it. */
export const readResource = (access: Access, request: ReadRequest): Effect.Effect<ToolResult, Error> => {
  const { name, path, page, invoker, callId } = request
  return access.asOneUse({ ...useOfFile(path), skill: name, page, invoker, callId }, () =>
    Effect.zipRight(access.admit(name, invoker), readPath(access, request, plainPath(path, name)))
  )
}
