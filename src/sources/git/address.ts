/**
 * A repository's address: reading it as git would, and keeping its credentials out of all that is shown.
 * @module
 */

import { resolve } from "node:path"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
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
  if (text === "" || text.length > 8192 || /^[\w+.-]+::/.test(text)) return Either.left(FORMS)
  if (/\p{Cc}/u.test(text)) return Either.left("It holds a control character")
  const [, scheme, authority = "", path = ""] = /^([^/:]*):\/\/([^/]*)(.*)$/.exec(text) ?? []
  if (scheme === "file") return Either.right({ url: text })
  if (scheme !== undefined && path.includes("@")) return Either.left(ENCODE)
  if (scheme !== undefined && /^https?$/i.test(scheme) && authority !== "") return webAddress(text)
  if (scheme !== undefined && !SSH_OR_GIT.includes(scheme)) return Either.left(FORMS)
  if (scheme === undefined && (!/^[^/]+:/.test(text) || /^[a-z]:[\\/]/i.test(text)))
    return Either.right({ url: resolve(text) })
  const holdsSecret = scheme === "git" ? authority.includes("@") : /^[^@]*:.*@/.test(scheme ? authority : text)
  return holdsSecret ? Either.left("Only an https URL can hold a password or a token") : Either.right({ url: text })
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
