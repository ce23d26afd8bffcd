import { compareText, lookupKey, MAX_NAME_LENGTH } from "./names.js"

/** Edits between two texts, a swap of neighbours counting as one; `bound + 1` as soon as it is known to be more. */
export const editDistance = (left: string, right: string, bound: number): number => {
  if (Math.abs(left.length - right.length) > bound) return bound + 1
  let older: Array<number> = []
  let previous = Array.from({ length: right.length + 1 }, (_, column) => column)
  const at = (row: ReadonlyArray<number>, column: number): number => row[column] ?? bound + 1
  for (let i = 1; i <= left.length; i++) {
    const row = [i]
    let best = i
    for (let j = 1; j <= right.length; j++) {
      const swapped = left[i - 1] === right[j - 2] && left[i - 2] === right[j - 1] ? at(older, j - 2) + 1 : bound + 1
      const replaced = at(previous, j - 1) + (left[i - 1] === right[j - 1] ? 0 : 1)
      const cost = Math.min(at(previous, j) + 1, at(row, j - 1) + 1, replaced, swapped)
      row.push(cost)
      if (cost < best) best = cost
    }
    if (best > bound) return bound + 1
    older = previous
    previous = row
  }
  return at(previous, right.length)
}

/** The few names that a mistyped or shortened one most likely meant, best first. */
export const nearNames = (wanted: string, names: Iterable<string>, count = 3): Array<string> => {
  if (wanted.length > 2 * MAX_NAME_LENGTH) return []
  const key = lookupKey(wanted).replace(/[\s_]+/g, "-")
  const bound = key.length <= 4 ? 1 : 2
  const near: Array<readonly [name: string, distance: number]> = []
  for (const name of names) {
    const distance = editDistance(key, name, bound)
    const overlaps = Math.min(key.length, name.length) >= 3 && (name.includes(key) || key.includes(name))
    if (distance <= bound) near.push([name, distance])
    else if (overlaps) near.push([name, bound + Math.abs(name.length - key.length)])
  }
  near.sort((left, right) => left[1] - right[1] || compareText(left[0], right[0]))
  return near.slice(0, count).map(([name]) => name)
}
