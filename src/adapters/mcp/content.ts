import { isUtf8 } from "node:buffer"
import { posix } from "node:path"
import type { ReadResourceResult } from "@modelcontextprotocol/server"
import { mediaTypeOf } from "../../agent/tools/read.js"

const BINARY = "application/octet-stream"

const TYPES = new Map([
  [".md", "text/markdown"],
  [".txt", "text/plain"],
  [".csv", "text/csv"],
  [".html", "text/html"],
  [".js", "text/javascript"],
  [".mjs", "text/javascript"],
  [".py", "text/x-python"],
  [".sh", "application/x-sh"],
  [".json", "application/json"],
  [".yaml", "application/yaml"],
  [".yml", "application/yaml"],
  [".xml", "application/xml"],
  [".pdf", "application/pdf"],
  [".svg", "image/svg+xml"],
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"]
])

export const mediaTypeByName = (path: string, otherwise = BINARY): string =>
  TYPES.get(posix.extname(path).toLowerCase()) ?? otherwise

/** Text only where encoding it again gives the same bytes, since a client checks them against their digest. */
export const contentOf = (uri: string, path: string, bytes: Uint8Array): ReadResourceResult["contents"][number] => {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  return isUtf8(buffer) && !buffer.includes(0)
    ? { uri, mimeType: mediaTypeByName(path, "text/plain"), text: buffer.toString("utf8") }
    : { uri, mimeType: mediaTypeOf(bytes) ?? mediaTypeByName(path), blob: buffer.toString("base64") }
}
