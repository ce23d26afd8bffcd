/**
 * `read_page`, which gives a long page in parts, and the options that bound it.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { monotonicMillis } from "../../internal/concurrency.js"
import * as SkillTool from "../../skill/SkillTool.js"
import { count, Time } from "../../system/options.js"
import { BrowserError, checkUrl, parseAllowRule } from "./guard.js"
import { type Page, readPage, type Settings } from "./readPage.js"

const AllowText = Schema.String.pipe(
  Schema.filter((entry) => parseAllowRule(entry) !== undefined || "It must be a host, host:port or CIDR range")
)

type Resolver = (hostname: string) => Promise<ReadonlyArray<string>>

const Resolver = Schema.declare((value): value is Resolver => typeof value === "function", { identifier: "a function" })

export const Options = Schema.Struct({
  /** What may be read although it is not public: `wiki.corp`, `localhost:3000` or `10.1.0.0/16`. */
  allow: Schema.optional(Schema.Array(AllowText)),
  /** The largest page, both as sent and decompressed. 5 MiB by default. */
  maxBytes: Schema.optional(count(1, 2 ** 28)),
  /** The most text in one result. 20,000 by default. */
  maxCharacters: Schema.optional(count(2, 10_000_000)),
  /** For a whole call, parsing included. 30 seconds by default. */
  timeout: Schema.optional(Time),
  /** For the parser's process. 1,024 by default. */
  memoryMiB: Schema.optional(count(128, 65_536)),
  /** `effect-skills` by default. */
  userAgent: Schema.optional(Schema.String.pipe(Schema.pattern(/^[ -~]+$/))),
  /** Gives a host name's IP addresses, in place of the system's resolver. The guard judges its answers too. */
  resolve: Schema.optional(Resolver)
})

/** The options of `agent-browser`. */
export type Options = typeof Options.Encoded

const KEPT_PAGES = 8
const KEPT_MILLIS = 5 * 60_000

const PageExtent = Schema.Literal("article", "full")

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
        PageExtent.annotations({ description: "article (the default) leaves out menus and sidebars; full keeps them." })
      ),
      offset: Schema.optional(
        Schema.Int.pipe(Schema.nonNegative()).annotations({ description: "The nextOffset of the part before." })
      )
    }),
    result: Schema.Struct({
      url: Schema.String,
      title: Schema.optional(Schema.String),
      view: PageExtent,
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
