import * as Effect from "effect/Effect"
import * as Encoding from "effect/Encoding"
import { isAbsolutePath, pathSegments } from "../skill/resourcePath.js"
import type { Invoker } from "../skill/Skill.js"
import { InvalidResourcePath, type ResourceNotFound } from "../skill/SkillError.js"
import type { Access } from "./Access.js"
import { asText, mediaTypeOf } from "./fileContent.js"
import { folderRows } from "./fileList.js"
import { contained, count, note, wrap } from "./markup.js"
import { pageOf } from "./pages.js"
import { type ToolResult, textResult, type WrongCall } from "./result.js"

export interface ReadRequest {
  readonly name: string
  readonly path: string
  readonly page?: number | undefined
  readonly invoker: Invoker
  readonly heldTo?: string | undefined
  readonly callId?: string | undefined
}

/** As base64 this is 5 MB, which is all that some model providers take. */
const MAX_IMAGE_BYTES = 3_750_000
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
    return Effect.map(pageOf(contained(decoded.text), pageSize, page), ({ text, label, next }) =>
      textResult(
        wrap("skill_file", { skill: name, path, encoding: decoded.encoding, page: label }, [text, ...next].join("\n"))
      )
    )
  const header = { skill: name, path, type: type ?? "application/octet-stream", bytes: String(bytes.length) }
  if (type?.startsWith("image/") && options.images !== false && bytes.length <= MAX_IMAGE_BYTES) {
    const text = wrap("skill_file", header, note("The image is attached."))
    const image = { type: "image", data: Encoding.encodeBase64(bytes), mimeType: type } as const
    return Effect.succeed({ content: [{ type: "text", text }, image], isError: false })
  }
  const tooLarge = `This is a binary file of ${count(bytes.length, "byte")}, too large to show. Give its path to a tool that can open it.`
  return Effect.succeed(
    textResult(
      bytes.length <= MAX_BASE64_BYTES
        ? wrap("skill_file", { ...header, encoding: "base64" }, Encoding.encodeBase64(bytes))
        : wrap("skill_file", header, note(tooLarge))
    )
  )
}

/** A path that is no file may be a folder. If it is not, the failure stands. */
const listFolder = Effect.fnUntraced(function* (
  access: Access,
  { name, path, page, invoker, heldTo, callId }: ReadRequest,
  failure: ResourceNotFound | InvalidResourcePath
): Effect.fn.Return<ToolResult, Error> {
  if (failure._tag === "InvalidResourcePath" && failure.instead !== undefined) {
    const isReachable = yield* Effect.isSuccess(access.admit(failure.instead.skill, invoker))
    return yield* isReachable ? failure : new InvalidResourcePath({ skill: name, path, reason: failure.reason })
  }
  if (isAbsolutePath(path)) return yield* failure
  const files = yield* Effect.mapError(
    access.skills.listResources(name, { ...access.lookup(invoker, callId), heldTo }),
    () => failure
  )
  const folder = pathSegments(path)
    .map((segment) => `${segment}/`)
    .join("")
  const rows = folderRows(
    folder,
    files.map((file) => file.path)
  )
  if (rows.length === 0) return yield* failure
  const { text, label, next } = yield* pageOf(rows.join("\n"), access.pageSize, page)
  return textResult(
    wrap("skill_resources", { skill: name, folder: folder || ".", page: label }, [text, ...next].join("\n"))
  )
})

/** One of a skill's files or folders, for a model. */
export const readResource = (access: Access, request: ReadRequest): Effect.Effect<ToolResult, Error> =>
  access.admit(request.name, request.invoker).pipe(
    Effect.zipRight(
      access.skills.readResource(request.name, request.path, {
        ...access.lookup(request.invoker, request.callId),
        heldTo: request.heldTo
      })
    ),
    Effect.flatMap((bytes) => describeFile(access, request, bytes)),
    Effect.catchTag("ResourceNotFound", "InvalidResourcePath", (failure) => listFolder(access, request, failure))
  )
