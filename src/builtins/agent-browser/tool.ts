import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { monotonicMillis } from "../../internal/concurrency.js"
import * as SkillTool from "../../skill/SkillTool.js"
import { BrowserError } from "./BrowserError.js"
import { checkUrl } from "./guard.js"
import { type Page, readPage, type Settings } from "./readPage.js"

const KEPT_PAGES = 8
const KEPT_MILLIS = 5 * 60_000

const View = Schema.Literal("article", "full")

/** Up to `size` characters. It ends at a line where it can, and never inside a surrogate pair. */
const partOf = (content: string, offset: number, size: number): string => {
  const part = content.slice(offset, offset + size)
  if (offset + size >= content.length) return part
  const lineEnd = part.lastIndexOf("\n") + 1
  return lineEnd > size / 2 ? part.slice(0, lineEnd) : part.replace(/[\uD800-\uDBFF]$/, "")
}

export const readPageTool = (settings: Settings) => {
  // Long pages are kept for a while, so that their later parts fit the first and cost no second download.
  const kept = new Map<string, { readonly page: Page; readonly until: number }>()
  const keep = (key: string, page: Page, now: number): void => {
    kept.delete(key)
    if (page.content.length > settings.maxCharacters) kept.set(key, { page, until: now + KEPT_MILLIS })
    for (const [oldest, { until }] of kept) if (kept.size > KEPT_PAGES || until <= now) kept.delete(oldest)
  }

  return SkillTool.make({
    name: "read_page",
    description: "Read a web page as Markdown with its links. If the result has `nextOffset`, there is more.",
    readOnly: true,
    openWorld: true,
    parameters: Schema.Struct({
      url: Schema.String.annotations({ description: "A whole http or https URL." }),
      view: Schema.optional(
        View.annotations({ description: "article (the default) leaves out menus and sidebars; full keeps them." })
      ),
      offset: Schema.optional(
        Schema.Int.pipe(Schema.nonNegative()).annotations({ description: "The nextOffset of the part before." })
      )
    }),
    result: Schema.Struct({
      url: Schema.String,
      title: Schema.optional(Schema.String),
      view: View,
      content: Schema.String,
      totalCharacters: Schema.Number,
      nextOffset: Schema.optional(Schema.Number)
    }),
    handler: ({ url: text, view = "article", offset = 0 }, { caller, conversation }) =>
      Effect.gen(function* () {
        const url = yield* checkUrl(text)
        const key = JSON.stringify([caller, conversation, view, url.href])
        const now = yield* monotonicMillis
        const earlier = offset > 0 ? kept.get(key) : undefined
        const page = earlier && earlier.until > now ? earlier.page : yield* readPage(url, view, settings)
        keep(key, page, now)
        const totalCharacters = page.content.length
        if (offset > 0 && offset >= totalCharacters)
          return yield* new BrowserError({
            reason: "InvalidOffset",
            message: `The offset ${offset} is past the end: the page has ${totalCharacters} characters.`
          })
        const content = partOf(page.content, offset, settings.maxCharacters)
        const nextOffset = offset + content.length
        return { ...page, content, totalCharacters, ...(nextOffset < totalCharacters ? { nextOffset } : {}) }
      })
  })
}
