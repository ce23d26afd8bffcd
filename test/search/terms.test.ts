import { FastCheck } from "effect"
import { expect, it } from "vitest"
import { keyOf, termsOf, wordsOf } from "../../src/search/terms.js"
import { readTokens, tokenAt, tokens } from "../../src/search/tokens.js"

const tokensOf = (text: string) =>
  Array.from({ length: readTokens(text) / 3 }, (_, at) => ({
    text: tokenAt(3 * at),
    hashes: `${tokens[3 * at]} ${tokens[3 * at + 1]}`
  }))

it.each([
  ["Testing the deployments", "test deployment"],
  ["Résumé, Straße, Ёлка", "resume strasse елка"],
  ["re\u0301sume\u0301", "résumé"],
  ["ＰＤＦ ｶﾀｶﾅ Ｃ＋＋", "pdf カタカナ c++"],
  ["snake_case/kebab-case", "snake case kebab case"],
  ["page#anchor", "page anchor"],
  ["한국어".normalize("NFD"), "한국어"]
])("reads %s as it reads %s", (written, plain) => {
  expect(termsOf(plain)).not.toEqual([])
  expect(termsOf(written)).toEqual(termsOf(plain))
})

it("keeps C, C++ and C# apart, also next to Chinese", () => {
  expect(termsOf("C, C++17 and C#.")).toEqual(["c", "c++", "17", "c#"])
  expect(termsOf("用C#写")).toEqual(["用", "c#", "写"])
  expect(termsOf("Notepad++")).toContain("notepad")
})

it("gives a camelCase word whole and in parts, and leaves a plural acronym whole", () => {
  expect(termsOf("readHTMLText")).toEqual(["readhtmltext", "read", "html", "text"])
  expect(termsOf("PDFs")).toEqual(["pdf"])
})

it("keeps the marks that make another word", () => {
  expect(termsOf("バス")).not.toEqual(termsOf("パス"))
  expect(termsOf("काम")).not.toEqual(termsOf("कम"))
})

it("cuts an endless word into pieces of bounded length", () => {
  const words = wordsOf(`a${"\u0301\u0323".repeat(8000)}`)
  expect(words.join("")).toHaveLength(16_001)
  expect(Math.max(...words.map((word) => word.length))).toBe(128)
})

it("gives similar terms different keys", () => {
  const terms = Array.from({ length: 300_000 }, (_, index) => index.toString(36))
  expect(new Set(terms.map(keyOf)).size).toBe(terms.length)
})

it("gives similar tokens different hashes", () => {
  const texts = Array.from({ length: 100 }, (_, high) =>
    Array.from({ length: 3000 }, (_, low) => (high * 3000 + low).toString(36)).join(" ")
  )
  expect(new Set(texts.flatMap(tokensOf).map(({ hashes }) => hashes)).size).toBe(300_000)
})

it("cuts a text into tokens that have its words", () => {
  const piece = FastCheck.oneof(
    FastCheck.fullUnicodeString({ maxLength: 4 }),
    FastCheck.constantFrom(
      "a",
      "C",
      " ",
      "+",
      "＋",
      "#",
      "＃",
      "é",
      "𝒳",
      "😀",
      "\ud835",
      "\udcb3",
      "_",
      "[",
      "x".repeat(100),
      "𝒳".repeat(100)
    )
  )
  FastCheck.assert(
    FastCheck.property(FastCheck.array(piece), (pieces) => {
      const text = pieces.join("")
      expect(tokensOf(text).flatMap((token) => wordsOf(token.text))).toEqual(wordsOf(text))
    }),
    { seed: 7, numRuns: 2000 }
  )
})
