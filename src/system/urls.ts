/**
 * Addresses of servers, on the web and of PostgreSQL: which are well formed, which are safe to send to, and how to
 * show one.
 * @module
 */

import * as Encoding from "effect/Encoding"
import { codeOf } from "../internal/problems.js"
import { percentDecoded } from "../internal/text.js"
import { secret } from "./options.js"

/** Whether a name, as a URL spells it, is this machine's own. */
export const isLoopback = (hostname: string): boolean => /^(?:localhost|\[::1\]|127(?:\.\d+){3})$/.test(hostname)

/** Whether what is sent there could be read on the way. */
export const isInsecure = ({ protocol, hostname }: URL): boolean => protocol !== "https:" && !isLoopback(hostname)

/** A whole http or https URL, or nothing. */
export const webUrl = (text: string): URL | undefined =>
  /^https?:\/\/[^/]/i.test(text.trim()) && URL.canParse(text) ? new URL(text) : undefined

/** A URL's user and password as the value of a header, if it has either. */
export const basicAuthorization = ({ username, password }: URL): string | undefined =>
  username || password ? `Basic ${Encoding.encodeBase64(percentDecoded(`${username}:${password}`))}` : undefined

/** A connection URL without its credentials and parameters, or nothing if it is not one. */
export const addressOf = (url: string): string | undefined => {
  // A URL for a Unix socket may have a user and no host, which `URL` refuses.
  const withHost = url.replace(/^([^/]*\/\/[^/]*@)\//, "$1localhost/")
  if (!/^postgres(?:ql)?:\/\//.test(url) || !URL.canParse(withHost)) return undefined
  const { host, pathname, search, hash } = new URL(withHost)
  // A bare / ? or # in a password moves the rest of it to a part that would be shown.
  const isMisread = `${pathname}${hash}`.includes("@") || /[?&][^=&]*@/.test(search)
  return isMisread ? undefined : `postgres://${host}${pathname}`
}

export const WebUrl = secret(
  (text) =>
    webUrl(text) !== undefined ||
    'It must be a whole URL that begins with https:// or http://, such as "https://skills.example.com"'
)

export const PostgresUrl = secret(
  (url) =>
    addressOf(url) !== undefined ||
    "It must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any / ? # or @ in a part percent-encoded"
)

/** Whether the driver's error says that the server, the database or the role has all the connections it may. */
export const isTooManyConnections = (cause: unknown): boolean => codeOf(cause) === "53300"
