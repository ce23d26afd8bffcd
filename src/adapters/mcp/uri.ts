import * as Either from "effect/Either"
import * as Encoding from "effect/Encoding"

/** What a `skill://` URI names. The path of a skill's own folder is empty. */
export interface Address {
  readonly name: string
  readonly path: string
}

const SCHEME = "skill://"

export const uriOf = (name: string, path: string): string =>
  SCHEME + [name, ...path.split("/")].map(encodeURIComponent).join("/")

const isPlain = (segment: string): boolean => !/^\.{0,2}$|[/\\\0]/.test(segment)

/** Nothing for a URI of another scheme, or one that climbs, in any spelling. */
export const parseUri = (uri: string): Address | undefined => {
  const [target = ""] = uri.split("#", 1)
  if (!target.startsWith(SCHEME) || target.includes("?")) return undefined
  const [name = "", ...path] = target
    .slice(SCHEME.length)
    .split("/")
    .map((segment) => Either.getOrElse(Encoding.decodeUriComponent(segment), () => ""))
  return isPlain(name) && path.every(isPlain) ? { name, path: path.join("/") } : undefined
}
