import { expect, it } from "vitest"
import { followLinks, neededFor } from "../../../src/sources/git/tree.js"

it("gives up on links that add up to a path longer than any may be", () => {
  const tail = "/a".repeat(1500)
  const links = new Map([
    ["one", `two${tail}`],
    ["two", `folder${tail}`]
  ])
  expect([followLinks(links, "two"), followLinks(links, "one")]).toEqual([`folder${tail}`, undefined])
})

it("needs what is below the root, and what its links lead to, however deep", () => {
  const deep = "d/".repeat(200_000)
  const paths = [
    "skills/a",
    "skills/link",
    "skillset/b",
    "shared/link",
    "far",
    "farther",
    `skills/${deep}x`,
    `${deep}x`
  ]
  const targets = new Map([
    ["shared/link", "far"],
    ["skills/link", "shared"],
    ["skillset/b", "farther"]
  ])
  const entries = paths.map((path) => ({ path }))
  const placesFor = (root: string) => neededFor(root, entries, targets).map(({ path }) => paths.indexOf(path))
  expect(placesFor("skills")).toEqual([0, 1, 3, 4, 6])
  expect(placesFor("")).toHaveLength(paths.length)
})
