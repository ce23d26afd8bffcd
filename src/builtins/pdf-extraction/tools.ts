/**
 * `extract_text` and `read_metadata`, and the options that bound them.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as SkillTool from "../../skill/SkillTool.js"
import { runIsolated } from "../../system/isolated.js"
import { count, Time } from "../../system/options.js"
import { type PageRange, type Parsed, parsePdf, parseRanges, rangesFrom } from "./parser.js"
import { PdfError, readSource, Source } from "./source.js"

export const Options = Schema.Struct({
  /** The folders whose PDFs a model may read. With none, it can only send bytes. */
  folders: Schema.optional(Schema.Array(Schema.NonEmptyString)),
  /** The largest file. 50 MiB by default. */
  maxBytes: Schema.optional(count(1, 2 ** 30)),
  /** The most text in one result. 20,000 by default. */
  maxCharacters: Schema.optional(count(2, 10_000_000)),
  /** For a whole call. 30 seconds by default. */
  timeout: Schema.optional(Time),
  /** For the parser's process. 1,024 by default. */
  memoryMiB: Schema.optional(count(128, 65_536))
})

/** The options of `pdf-extraction`. */
export type Options = typeof Options.Encoded

const MAX_PAGES = 50
/** Readers accept a header anywhere in this many first bytes. */
const HEADER_BYTES = 1024

export interface Settings {
  readonly folders: ReadonlyArray<string>
  readonly maxBytes: number
  readonly maxCharacters: number
  readonly timeoutMillis: number
  readonly memoryMiB: number
}

const MESSAGES = {
  NotPdf: "The file is not a PDF: it has no %PDF- header.",
  Encrypted: "The PDF is encrypted and needs a password. Ask for a copy without one.",
  Damaged: "The PDF is damaged or incomplete. Ask for a fresh copy.",
  ImageOnly:
    "The pages that were read hold only images, as a scan does. Reading them takes OCR, which this skill lacks."
}

const failure = (reason: keyof typeof MESSAGES): PdfError => new PdfError({ reason, message: MESSAGES[reason] })

const parse = (
  settings: Settings,
  source: typeof Source.Type,
  ranges: ReadonlyArray<PageRange>,
  offset: number
): Effect.Effect<Parsed, PdfError> =>
  Effect.gen(function* () {
    const { maxCharacters, memoryMiB } = settings
    const bytes = yield* readSource(source, settings)
    if (!Buffer.from(bytes.subarray(0, HEADER_BYTES)).includes("%PDF-")) return yield* failure("NotPdf")
    const input = { bytes, ranges, offset, maxCharacters, maxPages: MAX_PAGES }
    const parsed = yield* Effect.mapError(
      runIsolated({ run: parsePdf, packages: { unpdf: "unpdf" }, input, memoryMiB }),
      ({ reason, message }) => new PdfError({ reason, message: `The PDF could not be read: ${message}.` })
    )
    return typeof parsed === "string" ? yield* failure(parsed === "encrypted" ? "Encrypted" : "Damaged") : parsed
  }).pipe(
    Effect.timeoutFail({
      duration: settings.timeoutMillis,
      onTimeout: () =>
        new PdfError({
          reason: "TimedOut",
          message: `Reading the PDF took over ${settings.timeoutMillis} ms and was stopped. Try fewer pages.`
        })
    })
  )

export const textTool = (settings: Settings) =>
  SkillTool.make({
    name: "extract_text",
    description: "Extract the text of a PDF, page by page. If the result has `next`, call again with its values.",
    readOnly: true,
    openWorld: false,
    parameters: Schema.Struct({
      ...Source.fields,
      pages: Schema.optional(
        Schema.String.pipe(Schema.minLength(1), Schema.maxLength(1000)).annotations({
          description: 'Pages counted from 1, such as "3", "1-5" or "2,7,10-". All by default.'
        })
      ),
      offset: Schema.optional(
        Schema.Int.pipe(Schema.nonNegative()).annotations({ description: "Characters to skip on the first page." })
      )
    }),
    result: Schema.Struct({
      pageCount: Schema.Number,
      pages: Schema.Array(
        Schema.Struct({
          page: Schema.Number,
          text: Schema.String,
          problem: Schema.optional(Schema.Literal("image-only", "damaged"))
        })
      ),
      next: Schema.optional(Schema.Struct({ pages: Schema.String, offset: Schema.Number }))
    }),
    handler: ({ pages: wanted = "1-", offset = 0, ...source }) =>
      Effect.gen(function* () {
        const ranges = yield* parseRanges(wanted)
        const { pageCount, pages, next } = yield* parse(settings, source, ranges, offset)
        if (pages.length === 0)
          return yield* new PdfError({
            reason: "InvalidPages",
            message: `No page is in ${JSON.stringify(wanted)}: the PDF's last page is ${pageCount}.`
          })
        const rest = next && { pages: rangesFrom(ranges, next.page), offset: next.offset }
        if (rest) return { pageCount, pages, next: rest }
        const problem = pages.find((page) => page.problem)?.problem
        if (problem && pages.every(({ text }) => text === ""))
          return yield* failure(problem === "damaged" ? "Damaged" : "ImageOnly")
        return { pageCount, pages }
      })
  })

export const metadataTool = (settings: Settings) =>
  SkillTool.make({
    name: "read_metadata",
    description: "Read a PDF's page count, title, author and dates.",
    readOnly: true,
    openWorld: false,
    parameters: Source,
    result: Schema.Struct({
      pageCount: Schema.Number,
      metadata: Schema.Record({ key: Schema.String, value: Schema.String })
    }),
    handler: (source) =>
      Effect.map(parse(settings, source, [], 0), ({ pageCount, metadata }) => ({ pageCount, metadata }))
  })
