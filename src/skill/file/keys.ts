const KEYS = [
  "name",
  "description",
  "when_to_use",
  "when_not_to_use",
  "disable-model-invocation",
  "user-invocable",
  "allowed-tools",
  "argument-hint",
  "version",
  "tags",
  "license",
  "compatibility",
  "metadata"
] as const

/** A frontmatter key that has a typed field, in its usual spelling. */
export type Key = (typeof KEYS)[number]

/** A key without its letter case and punctuation: `Allowed_Tools` and `allowedTools` are one key. */
export const foldKey = (key: string): string => key.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "")

const bySpelling = new Map<string, Key>([
  ...KEYS.flatMap((key) => [[key, key] as const, [foldKey(key), key] as const]),
  ["userinvokable", "user-invocable"]
])

export const knownKey = (spelling: string): Key | undefined =>
  bySpelling.get(spelling) ?? bySpelling.get(foldKey(spelling))

export const isFlag = (key: Key | undefined): boolean => key === "disable-model-invocation" || key === "user-invocable"
