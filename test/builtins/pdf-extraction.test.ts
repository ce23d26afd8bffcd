import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { expect, it } from "vitest"
import * as Pdf from "../../src/builtins/pdf-extraction/index.js"
import { tempTree } from "../support/files.js"
import { lines, makePdf, picture } from "./pdfs.js"
import { nextChild, toolsOf } from "./standard.js"

const setUp = (options?: Pdf.Options) => toolsOf(Pdf.layer(options), "pdf-extraction")
const sent = (bytes: Buffer) => ({ base64: bytes.toString("base64") })
const report = makePdf([lines("Caf\xe9 costs \x805", "Second line"), picture, "", lines("Four"), lines("Five")], {
  info: "/Title <FEFF65E5672C> /Author (Accounts) /CreationDate (D:20240131120000+01'00')"
})

it("extracts the pages asked for, in order and once, and marks a scanned one", async () => {
  expect(await setUp().call("extract_text", { ...sent(report), pages: "5-99, 2-3,1 - 2" })).toEqual({
    pageCount: 5,
    pages: [
      { page: 1, text: "Café costs €5\nSecond line" },
      { page: 2, text: "", problem: "image-only" },
      { page: 3, text: "" },
      { page: 5, text: "Five" }
    ]
  })
})

it("reads metadata from a data URL with wrapped lines", async () => {
  const base64 = `data:application/pdf;base64,${sent(report).base64.replace(/.{76}/g, "$&\r\n")}`
  expect(await setUp().call("read_metadata", { base64 })).toEqual({
    pageCount: 5,
    metadata: { title: "日本", author: "Accounts", created: "2024-01-31T11:00:00.000Z", pdfVersion: "1.4" }
  })
})

it("loses nothing across results, even of a page longer than one", async () => {
  const { call } = setUp({ maxCharacters: 10 })
  const file = sent(makePdf([lines("one"), lines("abcdefghijklmnopqrstuvw"), lines("skipped"), lines("four")]))
  const parts: Array<Array<string>> = []
  for (let next = { pages: "1-2,4-" }; next; ) {
    const result = await call("extract_text", { ...file, ...next })
    parts.push(result.pages.map(({ text }: { text: string }) => text))
    next = result.next
  }
  expect(parts).toEqual([["one"], ["abcdefghij"], ["klmnopqrst"], ["uvw", "four"]])
})

it("gives at most 50 pages a result", async () => {
  const { pages, next } = await setUp().call("extract_text", sent(makePdf(Array(52).fill(lines("a")))))
  expect([pages.length, next]).toEqual([50, { pages: "51-", offset: 0 }])
})

it("opens a file that is locked only against editing", async () => {
  const { pages } = await setUp().call("extract_text", sent(makePdf([lines("Open")], { password: "" })))
  expect(pages).toEqual([{ page: 1, text: "Open" }])
})

it.each([
  ["Encrypted", "password", sent(makePdf([lines("Secret")], { password: "user" }))],
  ["Damaged", "damaged", sent(report.subarray(0, 200))],
  ["ImageOnly", "OCR", sent(makePdf([picture, ""]))],
  ["NotPdf", "not a PDF", sent(Buffer.from("<html>"))],
  ["TooLarge", "10000 bytes", sent(Buffer.alloc(10_001))],
  ["InvalidPages", "last page is 5", { ...sent(report), pages: "6-" }],
  ...["0", "3-1", "1,,2", "two"].map((pages) => ["InvalidPages", pages, { ...sent(report), pages }] as const),
  ["InvalidSource", "not base64", { base64: "%PDF-1.4" }],
  ["InvalidSource", "exactly one", {}],
  ["NotAllowed", "no folder", { path: "a.pdf" }]
])("fails with %s, saying %j", async (reason, words, input) => {
  expect(await setUp({ maxBytes: 10_000 }).fail("extract_text", input)).toMatchObject({
    reason,
    message: expect.stringContaining(words)
  })
})

it("reads files in the allowed folders, and none that a path or link leads out to", async () => {
  const root = tempTree({
    "first/folder.pdf": { folder: true },
    "first/pipe.pdf": { fifo: true },
    "first/big.pdf": new Uint8Array(10_001),
    "first/out.pdf": { link: "../first-secret/a.pdf" },
    "first/out": { link: "../first-secret" },
    "first-secret/a.pdf": report,
    "second/a.pdf": report,
    "second/..in.pdf": { link: "a.pdf" },
    linked: { link: "second" }
  })
  const { call, fail } = setUp({ folders: [`${root}/first`, `${root}/linked`], maxBytes: 10_000 })
  for (const path of ["..in.pdf", `${root}/second/a.pdf`])
    expect((await call("read_metadata", { path })).pageCount).toBe(5)
  const reasons = {
    NotAllowed: ["out.pdf", "out/a.pdf", "../first-secret/a.pdf", `${root}/first-secret/a.pdf`, `${root}/absent.pdf`],
    Unreadable: ["absent.pdf", "folder.pdf", "pipe.pdf", "a\0.pdf"],
    TooLarge: ["big.pdf"]
  }
  for (const [reason, paths] of Object.entries(reasons))
    for (const path of paths) expect((await fail("extract_text", { path })).reason, path).toBe(reason)
})

it("kills the parser at the deadline", async () => {
  const started = nextChild()
  await Effect.gen(function* () {
    const call = yield* Effect.fork(Effect.flip(setUp().effect("extract_text", sent(makePdf(["/Form9 Do"])))))
    const parser = yield* Effect.promise(() => started)
    yield* TestClock.adjust(30_000)
    expect((yield* Fiber.join(call)).reason).toBe("TimedOut")
    expect(parser.signalCode).toBe("SIGKILL")
  }).pipe(Effect.provide(TestContext.TestContext), Effect.runPromise)
})
