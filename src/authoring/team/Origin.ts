/**
 * Where a locked skill comes from: as a person names it, and as an entry records it. An entry has the whole address and
 * none of its credentials.
 * @module
 */
import { isAbsolute, join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { ARCHIVE_EXTENSION } from "../../skill/paths.js"
import type { EntryJson } from "../../sources/filesystem/lock/Lock.js"
import { isForgePage, parseAddress } from "../../sources/git/address.js"
import { type Repository, readRepository } from "../../sources/git/shorthand.js"
import { shown } from "../../sources/http/site.js"
import { expandHome } from "../../system/paths.js"
import { webUrl } from "../../system/urls.js"
import { statOf } from "../disk.js"
import { relativeTo } from "./Project.js"

/** An address here may hold credentials. `local` is a folder, or one skill's archive. */
export type Origin =
  | ({ readonly kind: "git" } & Repository)
  | { readonly kind: "site"; readonly url: string }
  | { readonly kind: "local"; readonly path: string }
  | { readonly kind: "package"; readonly name: string }

/** What an address may mean, in the order to try. */
export interface Meaning {
  readonly origins: readonly [Origin, ...Array<Origin>]
  /** For a person, where the address was not taken at its word. */
  readonly notice?: string | undefined
}

const FORGE = /^(?:(?:www\.)?github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)$/

const isRepository = (path: string): boolean =>
  statOf(join(path, ".git")) !== undefined || ["HEAD", "objects", "refs"].every((name) => statOf(join(path, name)))

const meaningOfUrl = (text: string, { hostname, pathname }: URL): Meaning["origins"] => {
  const [git, site] = [{ kind: "git", git: text } as const, { kind: "site", url: text } as const]
  if (isForgePage(text) || /\.git\/?$/.test(pathname)) return [git]
  if (ARCHIVE_EXTENSION.test(pathname) || pathname.includes("/.well-known/") || pathname === "/") return [site]
  if (FORGE.test(hostname) && !/\.(?:md|json)$/i.test(pathname)) return [git]
  return text.includes("#") ? [git, site] : [site, git]
}

/** Reads any address that `--git` or `--url` takes, or the path of a folder or an archive. */
export const meaningOf = Effect.fnUntraced(function* (given: string): Effect.fn.Return<Meaning> {
  const text = given.trim()
  const url = webUrl(text)
  if (url !== undefined) return { origins: meaningOfUrl(text, url) }
  const path = resolve(expandHome(text))
  if (text !== "" && statOf(path) !== undefined)
    return isRepository(path)
      ? { origins: [{ kind: "git", git: path }], notice: `Reading ${text} as a git repository: only what is committed` }
      : { origins: [{ kind: "local", path }] }
  const source = yield* readRepository(given)
  return source.kind === "site"
    ? { origins: [source] }
    : { origins: [{ kind: "git", ...source.repository }], notice: source.notice }
})

/** The same for two addresses of one repository. It has no credentials. Nothing for what is no address. */
export const repositoryKey = (git: string): string | undefined =>
  Either.getOrUndefined(Either.map(parseAddress(git), ({ url }) => wholeUrlOf(url).replace(/(?:\.git)?\/?$/, "")))

/** The same for a site. */
export const siteKey = (text: string): string | undefined => {
  const url = webUrl(text)
  return url && shown(url).replace(/\/$/, "")
}

/** Vercel's tool would take a path for a folder, and not for a repository. */
const wholeUrlOf = (url: string): string => (isAbsolute(url) ? pathToFileURL(url).href : url)

/** The keys of an entry that say where it comes from. A repository's address must have been settled. */
export const keysOf = (origin: Origin, lockFolder: string): EntryJson => {
  switch (origin.kind) {
    case "git": {
      const url = wholeUrlOf(origin.git)
      return { source: url, sourceUrl: url, ref: origin.ref, sourceType: "git" }
    }
    case "site": {
      const url = new URL(origin.url)
      return { source: url.host, sourceUrl: shown(url), sourceType: "well-known" }
    }
    case "local": {
      const way = relativeTo(lockFolder, origin.path) || "."
      return { source: /^(?:\.\.?(?:\/|$)|.:)/.test(way) ? way : `./${way}`, sourceType: "local" }
    }
    case "package":
      return { source: origin.name, sourceType: "node_modules" }
  }
}

/** Where an entry comes from, or why that cannot be told. Only a `github` entry may have a shorthand. */
export const originOf = (written: EntryJson, lockFolder: string): Either.Either<Origin, string> => {
  const { source, sourceUrl = source, sourceType, ref } = written
  const git = (address: string): Either.Either<Origin> =>
    Either.right({ kind: "git", git: address, ref: ref || undefined })
  switch (sourceType) {
    case "github":
    case "gitlab":
    case "git":
      if (/^[^/]*:/.test(sourceUrl)) return git(sourceUrl)
      if (/^[./]/.test(sourceUrl)) return git(resolve(lockFolder, sourceUrl))
      return sourceType === "github" && /^[\w-]+\/[\w.-]+$/.test(sourceUrl)
        ? git(`https://github.com/${sourceUrl}`)
        : Either.left('its entry has no whole address in "sourceUrl"')
    case "well-known":
      return webUrl(sourceUrl) === undefined
        ? Either.left('its entry has no whole URL in "sourceUrl"')
        : Either.right({ kind: "site", url: sourceUrl })
    case "local":
      return Either.right({ kind: "local", path: resolve(lockFolder, source) })
    case "node_modules":
      return Either.right({ kind: "package", name: source })
    default:
      return Either.left(`its "sourceType", ${JSON.stringify(sourceType.slice(0, 40))}, is not one that is known here`)
  }
}

/** Equal for one source, whatever its ref, and fit for a message. */
export const identityOf = (origin: Origin): string => {
  if (origin.kind === "git") return repositoryKey(wholeUrlOf(origin.git)) ?? "a malformed address"
  if (origin.kind === "site") return siteKey(origin.url) ?? "a malformed address"
  return origin.kind === "local" ? origin.path : `the package ${origin.name}`
}
