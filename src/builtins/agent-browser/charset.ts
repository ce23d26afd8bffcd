import { getBOMEncoding, legacyHookDecode, normalizeEncoding } from "@exodus/bytes/encoding.js"
import { decodeText } from "../../skill/file/decodeText.js"

/** The standard says 1,024, and real pages put it later. */
const PRESCAN_BYTES = 4096

/** The standard's "replacement" stands for encodings that it has dropped, and would give no text at all. */
const encodingOf = (label = ""): string | undefined => {
  const encoding = normalizeEncoding(label)
  return encoding === null || encoding === "replacement" ? undefined : encoding
}

const declaredIn = (bytes: Uint8Array): string | undefined => {
  const head = Buffer.from(bytes.subarray(0, PRESCAN_BYTES))
    .toString("latin1")
    .replace(/<!--.*?(-->|$)/gs, "")
  const encoding = encodingOf(/(?:<meta\s[^<>]*?charset|^<\?xml[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)/i.exec(head)?.[1])
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  return encoding?.startsWith("utf-16") ? "utf-8" : encoding
}

/** Decodes by the byte order mark, the header, or the markup's own declaration, in that order. */
export const decodePage = (bytes: Uint8Array, charset: string | undefined, isMarkup: boolean): string => {
  const encoding = getBOMEncoding(bytes) ?? encodingOf(charset) ?? (isMarkup ? declaredIn(bytes) : undefined)
  // Valid UTF-8 that is labelled Latin-1 is nearly always a server's wrong default.
  return encoding === undefined || encoding === "windows-1252"
    ? decodeText(bytes).text
    : legacyHookDecode(bytes, encoding)
}
