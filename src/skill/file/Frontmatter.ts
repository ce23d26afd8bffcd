import type { Diagnostic, Position } from "../Diagnostic.js"
import { entryOf } from "./entries.js"
import { type Key, knownKey } from "./keys.js"
import type { LenientYaml, YamlMap } from "./lenientYaml.js"

/** Parsed frontmatter with its text, as the readers of its fields need it. */
export interface Frontmatter {
  readonly yaml: LenientYaml
  readonly text: string
  /** Places a line of the text, from zero. */
  readonly at: (line: number) => Position
  /** How the author spelt each known key. */
  readonly spellings: Spellings
  readonly diagnostics: Array<Diagnostic>
}

export type Spellings = ReadonlyMap<Key, ReadonlyArray<string>>

/** The usual spelling comes first. */
export const spellingsIn = (map: YamlMap): Spellings => {
  const spellings = new Map<Key, Array<string>>()
  for (const spelling of Object.keys(map)) {
    const key = knownKey(spelling)
    if (key === undefined) continue
    const others = spellings.get(key)
    if (others === undefined) spellings.set(key, [spelling])
    else if (spelling === key) others.unshift(spelling)
    else others.push(spelling)
  }
  return spellings
}

export const valueAt = ({ yaml, spellings }: Frontmatter, key: Key): unknown => {
  const spelling = spellings.get(key)?.[0]
  return spelling === undefined ? undefined : yaml.map[spelling]
}

export const spellingOf = ({ spellings }: Frontmatter, key: Key): string => spellings.get(key)?.[0] ?? key

/** The key's line, or the opening fence if it has none. */
export const positionOf = (frontmatter: Frontmatter, key: Key): Position =>
  frontmatter.at(entryOf(frontmatter.text, spellingOf(frontmatter, key))?.first.at ?? -1)
