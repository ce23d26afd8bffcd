import { expect, it } from "vitest"
import { followLinks } from "../../../src/sources/git/tree.js"

it("gives up on links that add up to a path longer than any may be", () => {
  const tail = "/a".repeat(1500)
  const links = new Map([
    ["one", `two${tail}`],
    ["two", `folder${tail}`]
  ])
  expect([followLinks(links, "two"), followLinks(links, "one")]).toEqual([`folder${tail}`, undefined])
})
