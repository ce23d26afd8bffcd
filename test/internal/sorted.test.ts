import { expect, it } from "vitest"
import { allNamed, diff, firstNamed, patch, sizeOf } from "../../src/internal/sorted.js"
import { byName } from "../../src/skill/names.js"
import { type Random, randomOf, seeds } from "../support/random.js"

type Item = { name: string; id: number }

const compare = (left: Item, right: Item) => byName(left, right) || left.id - right.id
const idsOf = (items: ReadonlyArray<Item>) => items.map(({ id }) => id).join()

/** Two arrays, from equal to unlike. The sizes lie on both sides of the look-ahead and of the limit on splices. */
const pairOf = ({ below, pick }: Random) => {
  let made = 0
  const items = (length: number) => Array.from({ length }, () => ({ name: `n${below(40)}`, id: made++ }))
  const before = items(pick(0, 1, 5, 40, 200))
  const after = [...before.sort(compare)]
  for (let edits = below(5); edits > 0; edits--) {
    const taken = after.splice(below(after.length + 1), pick(0, 1, 1, 3, 17, 70))
    after.splice(below(after.length + 1), 0, ...pick(taken, [], items(1), items(pick(2, 17, 70))))
  }
  return { before: Object.freeze(before), after }
}

const forAll = (check: (random: Random, label: string) => void) => {
  for (const seed of seeds(300)) check(randomOf(seed), `seed ${seed}`)
}

it("finds a delta outside of which both arrays are the same, in the same order", () =>
  forAll((random, label) => {
    const { before, after } = pairOf(random)
    const { removed, added } = diff(before, after)
    const stayed = before.filter((item) => !removed.includes(item))
    expect(idsOf(after.filter((item) => !added.includes(item))), label).toBe(idsOf(stayed))
    expect([removed.length, added.length], label).toEqual([before.length - stayed.length, after.length - stayed.length])
  }))

it("patches one sorted array into another", () =>
  forAll((random, label) => {
    const { before, after } = pairOf(random)
    expect(idsOf(patch(before, diff(before, after), compare)), label).toBe(idsOf(after.toSorted(compare)))
  }))

it("lists only what differs, where changes are short and apart", () =>
  forAll(({ below }, label) => {
    const before = Array.from({ length: 200 }, (_, id) => ({ id }))
    const after = [...before]
    let changed = 0
    for (const at of [150, 100, 50, 0]) {
      const come = Array.from({ length: below(9) }, () => ({ id: -1 }))
      changed += after.splice(at + below(20), below(9), ...come).length + come.length
    }
    expect(sizeOf(diff(before, after)), label).toBe(changed)
  }))

it("gives the same array back for no change", () => {
  const items = [{ name: "a", id: 0 }]
  expect(patch(items, diff(items, [...items]), compare)).toBe(items)
})

it("finds by name what a search from the start would", () =>
  forAll((random, label) => {
    const [{ before }, name] = [pairOf(random), `n${random.below(45)}`]
    const named = before.filter((item) => item.name === name)
    expect(idsOf(allNamed(before, name)), label).toBe(idsOf(named))
    expect(firstNamed(before, name), label).toBe(named[0])
  }))
