import * as Effect from "effect/Effect"
import { runIsolated } from "../../system/isolated.js"
import { BrowserError } from "./BrowserError.js"
import { decodePage } from "./charset.js"
import { download, type Network } from "./download.js"
import { toMarkdown } from "./toMarkdown.js"

const packages = { linkedom: "linkedom", readability: "@mozilla/readability", markdown: "node-html-markdown" }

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
