/**
 * A source's address as a person types or pastes it on the command line, and the whole source that it stands for.
 * A shorthand is never stored and never read from a file, where it could come to mean another host.
 * @module
 */
import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import { isForgePage } from "./address.js"

/** A repository, as an item of a configuration's `repositories`. */
export interface Repository {
  readonly git: string
  readonly ref?: string | undefined
  readonly path?: string | undefined
  readonly include?: ReadonlyArray<string> | undefined
}

/** What an address stands for. */
export type Source = (
  | { readonly kind: "repository"; readonly repository: Repository }
  | { readonly kind: "site"; readonly url: string }
) & {
  /** For a person, where the address was not taken at its word. It holds no credentials. */
  readonly notice?: string | undefined
}

/** `[github:]owner/repo[/sub/path][@skill][#ref]`. The skill may also come last, if it cannot be a tag's version. */
const SHORTHAND =
  /^(?:(?<forge>github|gitlab):)?(?<name>[a-z\d][\w-]*\/[\w.-]*\w[\w.-]*)(?<rest>\/[^@#:]*)?(?:@(?<skill>[^@#/:]+))?(?:#(?<ref>[^#:]+?)(?:@(?<last>[a-z][a-z\d-]*))?)?$/i

/** A forge's address, as a browser shows it. */
const WITHOUT_SCHEME = /^(?:(?:www\.)?github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)\/[^?]*$/

const MAX_SHORTHAND = 1024

/** Git finds `kit.git` by the name `kit`. */
const isOnDisk = (path: string): boolean => existsSync(path) || existsSync(`${path}.git`)

const asWritten = (git: string): Source => ({ kind: "repository", repository: { git } })

const expanded = (text: string, repository: Repository): Source => {
  const { git, ref, path, include } = repository
  const parts = [git, ref && `at ${ref}`, path && `in the folder ${path}`, include && `for the skill ${include}`]
  return { kind: "repository", repository, notice: `Reading ${text} as ${parts.filter(Boolean).join(", ")}` }
}

/** Reads the address of a repository. Whatever git itself would find at it comes before any shorthand. */
export const readRepository = Effect.fnUntraced(function* (given: string): Effect.fn.Return<Source> {
  const text = given.trim()
  if (text.length > MAX_SHORTHAND || isOnDisk(text)) return asWritten(given)
  if (WITHOUT_SCHEME.test(text) && !isOnDisk(text.replace(/#.*/s, "")))
    return expanded(text, { git: `https://${text}` })
  const { forge, name, rest = "", last, skill = last, ref } = SHORTHAND.exec(text)?.groups ?? {}
  if (name === undefined || (last !== undefined && last !== skill)) return asWritten(given)
  const include = skill === undefined ? undefined : [skill]
  if (forge === undefined && isOnDisk(name + rest))
    return { kind: "repository", repository: { git: name + rest, ref, include } }
  // Below a folder that exists, it is a mistyped path.
  if (forge === undefined && isOnDisk(name)) return asWritten(given)
  if (forge !== undefined) {
    const { isKnownHost } = yield* Effect.promise(() => import("./locate.js"))
    if (yield* isKnownHost(forge, name + rest)) return asWritten(given)
  }
  // GitLab's groups nest, so all of the path names the repository there.
  if (forge?.toLowerCase() === "gitlab")
    return expanded(text, { git: `https://gitlab.com/${name}${rest}`, ref, include })
  const git = `https://github.com/${name}`
  if (ref === undefined && /^\/(?:tree|blob)\/./.test(rest)) return expanded(text, { git: git + rest, include })
  const path = rest.replace(/\/(?:skill\.md)?$/i, "").slice(1) || undefined
  return expanded(text, { git, ref, path, include })
})

/** Reads the address of a site. A forge's page of a folder or file is no site, and stands for its repository. */
export const readSite = (url: string): Source => (isForgePage(url) ? asWritten(url) : { kind: "site", url })
