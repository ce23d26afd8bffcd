/**
 * Long sorted arrays that change a little at a time. Finding a change compares pointers, and applying it copies them,
 * so neither does any work on an item that stays. Items are told apart by identity, so an array holds each only once.
 * @module
 */

/** The index of the first item that is not before the wanted one. */
export const lowerBound = <A>(items: ReadonlyArray<A>, isBefore: (item: A) => boolean): number => {
  let low = 0
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >>> 1
    // In range by the loop's condition.
    if (isBefore(items[middle] as A)) low = middle + 1
    else high = middle
  }
  return low
}

interface Named {
  readonly name: string
}

/** How many items come before this name, in an array that is sorted by name. */
export const positionOf = (items: ReadonlyArray<Named>, name: string): number =>
  lowerBound(items, (item) => item.name < name)

/** The run of items with this name, in an array that is sorted by name. */
export const allNamed = <A extends Named>(items: ReadonlyArray<A>, name: string): Array<A> => {
  const run: Array<A> = []
  let at = positionOf(items, name)
  for (let item = items[at]; item?.name === name; item = items[++at]) run.push(item)
  return run
}

export const firstNamed = <A extends Named>(items: ReadonlyArray<A>, name: string): A | undefined => {
  const item = items[positionOf(items, name)]
  return item?.name === name ? item : undefined
}

/** What turns one array into another. An item that has moved is in both lists, and the others keep their order. */
export interface Delta<A> {
  readonly removed: ReadonlyArray<A>
  readonly added: ReadonlyArray<A>
}

export const sizeOf = ({ removed, added }: Delta<unknown>): number => removed.length + added.length

/** How far past a difference `diff` looks for the place where two arrays agree again. */
const LOOKAHEAD = 16

const lengthOfRun = (left: ReadonlyArray<unknown>, from: number, right: ReadonlyArray<unknown>, to: number): number => {
  const most = Math.min(left.length - from, right.length - to)
  let length = 0
  while (length < most && left[from + length] === right[to + length]) length++
  return length
}

/** The delta by identity. After a long stretch of differences it may list more than it must. */
export const diff = <A>(before: ReadonlyArray<A>, after: ReadonlyArray<A>): Delta<A> => {
  const [removed, added]: [Array<A>, Array<A>] = [[], []]
  if (before === after) return { removed, added }
  let [from, to] = [0, 0]
  const skipsToAgreement = (): readonly [number, number] | undefined => {
    for (let distance = 1; distance <= 2 * LOOKAHEAD; distance++)
      for (let skip = Math.max(0, distance - LOOKAHEAD); skip <= Math.min(distance, LOOKAHEAD); skip++)
        if (from + skip < before.length && before[from + skip] === after[to + distance - skip])
          return [skip, distance - skip]
    return undefined
  }
  while (true) {
    const run = lengthOfRun(before, from, after, to)
    from += run
    to += run
    const skips = skipsToAgreement()
    if (skips === undefined) break
    // In range, since an item after these agrees.
    for (const end = from + skips[0]; from < end; ) removed.push(before[from++] as A)
    for (const end = to + skips[1]; to < end; ) added.push(after[to++] as A)
  }
  let [fromEnd, toEnd] = [before.length, after.length]
  while (fromEnd > from && toEnd > to && before[fromEnd - 1] === after[toEnd - 1])
    [fromEnd, toEnd] = [fromEnd - 1, toEnd - 1]
  for (; from < fromEnd; from++) removed.push(before[from] as A)
  for (; to < toEnd; to++) added.push(after[to] as A)
  return { removed, added }
}

/** Above this many changes, one sort costs less than moving the rest of the array for each. */
const MAX_SPLICES = 64

/** A copy with the delta applied, or the same array for an empty one. `compare` orders by name before all else. */
export const patch = <A extends Named>(
  items: ReadonlyArray<A>,
  delta: Delta<A>,
  compare: (left: A, right: A) => number
): ReadonlyArray<A> => {
  const { removed, added } = delta
  if (sizeOf(delta) === 0) return items
  if (sizeOf(delta) > MAX_SPLICES) {
    const gone = new Set(removed)
    return (gone.size === 0 ? [...items] : items.filter((item) => !gone.has(item))).concat(added).sort(compare)
  }
  // Spread, since `slice` is ten times slower on a frozen array.
  const copy = [...items]
  for (const item of removed) {
    const at = copy.indexOf(
      item,
      lowerBound(copy, ({ name }) => name < item.name)
    )
    if (at >= 0) copy.splice(at, 1)
  }
  for (const item of added)
    copy.splice(
      lowerBound(copy, (other) => compare(other, item) <= 0),
      0,
      item
    )
  // An array that has grown keeps room for half as much again, which every tenant's list would then hold.
  return copy.length > items.length ? copy.slice() : copy
}
