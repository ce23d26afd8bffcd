/**
 * A repository's address: reading it as git would or as a browser shows it, and keeping its credentials out of all that
 * is shown.
 * @module
 */

import { resolve } from "node:path"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import { isSkillFileName } from "../../skill/paths.js"
import { expandHome } from "../../system/paths.js"
import { isLoopback } from "../../system/urls.js"

/** A repository's address, with its credentials taken out. */
export interface Address {
  /** Safe to show, and to put on a command line. */
  readonly url: string
  readonly login?: { readonly username: Redacted.Redacted; readonly password: Redacted.Redacted | undefined }
}

// No message here repeats the address, which may hold a secret.
const FORMS = "It must be an https, http, ssh, git or file URL, user@host:path, or the path of a repository"
const ENCODE = 'It is not a well-formed URL. Percent-encode any "/", "@", "?" or "#" in its password or its path'

const MAX_LENGTH = 8192

const SSH_OR_GIT = ["ssh", "git+ssh", "ssh+git", "git"]

const decoded = (text: string): string =>
  Either.getOrElse(
    Either.try(() => decodeURIComponent(text)),
    () => text
  )

const webAddress = (text: string): Either.Either<Address, string> => {
  if (!URL.canParse(text) || /[?#\\]/.test(text)) return Either.left(ENCODE)
  const { origin, pathname, protocol, hostname, username, password } = new URL(text)
  const url = origin + pathname
  if (username === "" && password === "") return Either.right({ url })
  if (protocol === "http:" && !isLoopback(hostname))
    return Either.left("Its credentials would travel as plain text. Use https://")
  if (/\p{Cc}/u.test(decoded(username) + decoded(password))) return Either.left("It holds a control character")
  const secret = (part: string): Redacted.Redacted => Redacted.make(decoded(part))
  return Either.right({
    url,
    login: { username: secret(username), password: password === "" ? undefined : secret(password) }
  })
}

/** Reads an address as git would. A path is made absolute, so that it cannot pass for an option. */
export const parseAddress = (given: string): Either.Either<Address, string> => {
  const text = given.trim()
  if (text === "" || text.length > MAX_LENGTH || /^[\w+.-]+::/.test(text)) return Either.left(FORMS)
  if (/\p{Cc}/u.test(text)) return Either.left("It holds a control character")
  const [, scheme, authority = "", path = ""] = /^([^/:]*):\/\/([^/]*)(.*)$/.exec(text) ?? []
  if (scheme === "file") return Either.right({ url: text })
  if (scheme !== undefined && path.includes("@")) return Either.left(ENCODE)
  if (scheme !== undefined && /^https?$/i.test(scheme) && authority !== "") return webAddress(text)
  if (scheme !== undefined && !SSH_OR_GIT.includes(scheme)) return Either.left(FORMS)
  if (scheme === undefined && (!/^[^/]+:/.test(text) || /^[a-z]:[\\/]/i.test(text)))
    return Either.right({ url: resolve(expandHome(text)) })
  const holdsSecret = scheme === "git" ? authority.includes("@") : /^[^@]*:.*@/.test(scheme ? authority : text)
  return holdsSecret ? Either.left("Only an https URL can hold a password or a token") : Either.right({ url: text })
}

/** A repository, with the ref and the folder that its address names. Neither of these is checked yet. */
export interface Reading {
  readonly address: Address
  readonly ref?: string | undefined
  readonly path?: string | undefined
}

/** What an address may mean. */
export interface Readings<A = Reading> {
  /** All of it as a repository, unless it cannot be one. */
  readonly literal: A | undefined
  /** A repository and a ref, with the shortest ref first. */
  readonly splits: ReadonlyArray<A>
}

/** GitLab's page of a ref, a folder or a file. No repository's path has a `/-/`. */
const GITLAB_PAGE = /^(https?:\/\/[^?#]+?)\/-\/(tree|blob|commit|tags)\/([^?#]+)/i

/** The same on GitHub, Gitea and Bitbucket. */
const OTHER_PAGE =
  /^(https?:\/\/[^/?#]+(?:\/[^/?#]+){2,}?)\/(tree|blob|commit|releases\/tag|src(?:\/(?:branch|tag|commit))?)\/([^?#]+)/i

/** On these hosts a repository's path has two names, so what follows them is a page. */
const ON_FLAT_FORGE = /^https:\/\/(?:[^/]*@)?(?:(?:www\.)?github\.com|bitbucket\.org|codeberg\.org)\/[^/]+\/[^/]+$/i

const MAX_REF_SEGMENTS = 8

interface Page {
  readonly repository: string
  readonly kind: string
  /** The ref, and then any path. */
  readonly tail: string
  /** Whether it cannot be a repository's own address. */
  readonly isCertain: boolean
}

const pageAt = (text: string): Page | undefined => {
  if (text.length > MAX_LENGTH) return undefined
  const onGitLab = GITLAB_PAGE.exec(text)
  const [, repository, kind = "", tail = ""] = onGitLab ?? OTHER_PAGE.exec(text) ?? []
  if (repository === undefined) return undefined
  const isCertain = onGitLab !== null || ON_FLAT_FORGE.test(repository)
  // An "@" may be the end of a password.
  return !isCertain && /@|\.git\/?$/.test(tail) ? undefined : { repository, kind, tail, isCertain }
}

/** Whether it is certainly a forge's page of a ref, a folder or a file. */
export const isForgePage = (text: string): boolean => pageAt(text)?.isCertain === true

const splitsOfPage = (address: Address, { kind, tail }: Page): Array<Reading> => {
  const names = tail.split("/").filter(Boolean).map(decoded)
  if (names.length > 1 && (kind === "blob" || isSkillFileName(names.at(-1) ?? ""))) names.pop()
  const longest = /^(?:HEAD|[\da-f]{40}|[\da-f]{64})$/.test(names[0] ?? "") ? 1 : MAX_REF_SEGMENTS
  return names
    .slice(0, longest)
    .map((_, last) => ({ address, ref: names.slice(0, last + 1).join("/"), path: names.slice(last + 1).join("/") }))
}

/** Reads an address that may end in `#ref`, or be that of a forge's page. */
export const readAddress = (given: string): Either.Either<Readings, string> => {
  if (given.length > MAX_LENGTH) return Either.left(FORMS)
  // GitHub adds this to a repository's front page.
  const text = given.trim().replace(/^(https:[^?#]*)\?tab=[\w.-]+(?:#[\w-]*)?$/, "$1")
  const whole = Either.map(parseAddress(text), (address): Reading => ({ address }))
  const page = pageAt(text)
  const [, beforeRef = "", ref = ""] = /^([^#]+)#([^#@]+)$/.exec(text) ?? []
  const repository = Either.getOrUndefined(parseAddress(page?.repository ?? beforeRef))
  if (repository === undefined) return Either.map(whole, (literal) => ({ literal, splits: [] }))
  return Either.right({
    literal: page?.isCertain ? undefined : Either.getOrUndefined(whole),
    splits: page ? splitsOfPage(repository, page) : [{ address: repository, ref: decoded(ref) }]
  })
}

/** Text from git or its server, without credentials: the address's, or those that the user's `insteadOf` added. */
export const conceal = ({ login }: Address, text: string): string => {
  const plain = text.replace(/\/\/[^/\s]*@/g, "//")
  if (login === undefined) return plain
  const [username, password] = [Redacted.value(login.username), login.password ? Redacted.value(login.password) : ""]
  // Beside a password, a short name is an account and no token.
  const secrets = [password, password === "" || username.length >= 16 ? username : ""].filter((secret) => secret !== "")
  return [Buffer.from(`${username}:${password}`).toString("base64"), ...secrets, ...secrets.map(encodeURIComponent)]
    .sort((left, right) => right.length - left.length)
    .reduce((rest, secret) => rest.replaceAll(secret, "***"), plain)
}
