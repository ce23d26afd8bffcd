/**
 * A URL as text: downloaded, decoded by its charset, and turned into Markdown if it is HTML.
 * @module
 */
import { getBOMEncoding, legacyHookDecode, normalizeEncoding } from "@exodus/bytes/encoding.js"
import * as Effect from "effect/Effect"
import { decodeText } from "../../skill/file/decodeText.js"
import { runIsolated } from "../../system/isolated.js"
import { download, type Network } from "./download.js"
import { BrowserError } from "./guard.js"
import { toMarkdown } from "./toMarkdown.js"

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
const decodePage = (bytes: Uint8Array, charset: string | undefined, isMarkup: boolean): string => {
  const encoding = getBOMEncoding(bytes) ?? encodingOf(charset) ?? (isMarkup ? declaredIn(bytes) : undefined)
  // Valid UTF-8 that is labelled Latin-1 is nearly always a server's wrong default.
  return encoding === undefined || encoding === "windows-1252"
    ? decodeText(bytes).text
    : legacyHookDecode(bytes, encoding)
}

const packages = { linkedom: "linkedom", readability: "@mozilla/readability", markdown: "node-html-markdown" } as const

export interface Settings extends Network {
  readonly maxCharacters: number
  readonly timeoutMillis: number
  readonly memoryMiB: number
}

export interface Page {
  readonly url: string
  readonly title?: string
  readonly view: "article" | "full"
  readonly content: string
}

/** The whole of a page: HTML as Markdown, and other text as it is. */
export const readPage = (start: URL, view: Page["view"], settings: Settings): Effect.Effect<Page, BrowserError> =>
  Effect.gen(function* () {
    const { url, mediaType, charset, bytes } = yield* download(start, settings)
    const text = decodePage(bytes, charset, /(^|html|xml)$/.test(mediaType))
    const isHtml =
      mediaType === "" ? /^\s*<(!doctype html|html|head|body)\b/i.test(text) : /html(\+xml)?$/.test(mediaType)
    if (!isHtml && text.includes("\0"))
      return yield* new BrowserError({ reason: "Unsupported", message: `${url.href} is binary data, not text.` })
    if (!isHtml) return { url: url.href, view: "full" as const, content: text }
    const input = { html: text, url: url.href, view }
    const { title, ...converted } = yield* Effect.mapError(
      runIsolated({ run: toMarkdown, packages, input, memoryMiB: settings.memoryMiB }),
      ({ reason, message }) => new BrowserError({ reason, message: `The page could not be read: ${message}.` })
    )
    return { url: url.href, ...(title === "" ? {} : { title }), ...converted }
  }).pipe(
    Effect.timeoutFail({
      duration: settings.timeoutMillis,
      onTimeout: () =>
        new BrowserError({
          reason: "TimedOut",
          message: `Reading ${start.href} took over ${settings.timeoutMillis} ms and was stopped. Try another source.`
        })
    })
  )
