/**
 * Where one skill stands in a ranking, however far down.
 * @module
 */
import { perObject } from "../internal/frozen.js"
import type { Ranking, Selection } from "./rank.js"

interface Named {
  readonly name: string
}

/** Made once, since an evaluation asks about the same selection for each of its queries. */
const documentsByName = perObject(
  ({ items, visible }: Selection<Named>) =>
    new Map(items.flatMap((item, document) => (item && visible[document] ? [[item.name, document] as const] : [])))
)

const scoreOf = (parts: Ranking<Named>["parts"], name: string): number | undefined => {
  for (const { selection, values, matched, size } of parts) {
    const document = documentsByName(selection).get(name)
    if (document !== undefined && matched.subarray(0, size).includes(document)) return values[document]
  }
  return undefined
}

/** The place of one match, from 1, without sorting any. Equal scores go by name, and `lead` is first whatever its score. */
export const placeOf = (
  { parts }: Pick<Ranking<Named>, "parts">,
  name: string,
  lead: string | undefined
): number | undefined => {
  const own = scoreOf(parts, name)
  if (own === undefined) return undefined
  let place = lead === undefined ? 1 : 2
  for (const { selection, values, matched, size } of parts) {
    for (let at = 0; at < size; at++) {
      const document = matched[at] ?? 0
      const score = values[document] ?? 0
      const other = score < own ? undefined : selection.items[document]?.name
      if (other !== undefined && other !== lead && (score > own || other < name)) place++
    }
  }
  return place
}
