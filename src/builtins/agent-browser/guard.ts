/**
 * Which URLs and addresses may be read: public ones, and those that the host's `allow` opens. Also the error for a
 * page that is not read.
 * @module
 */
import { isIP } from "node:net"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import ipaddr from "ipaddr.js"

/** Why a page was not read. */
export class BrowserError extends Schema.TaggedError<BrowserError>()("BrowserError", {
  reason: Schema.Literal(
    "InvalidUrl",
    "InvalidOffset",
    "NotAllowed",
    "Unreachable",
    "TooManyRedirects",
    "HttpStatus",
    "Unsupported",
    "TooLarge",
    "TimedOut",
    "MissingPackage",
    "OutOfMemory",
    "Crashed"
  ),
  message: Schema.String
}) {}

/** What one entry of `allow` opens. */
export type AllowRule =
  | { readonly range: [ipaddr.IPv4 | ipaddr.IPv6, number]; readonly port?: number | undefined }
  | { readonly hostname: string; readonly port?: number | undefined }

/** A URL's host without the brackets of IPv6. `URL` has already turned every odd IPv4 spelling into the usual one. */
export const bareHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "")

/** Reads a CIDR range, or a host name or address with an optional port. */
export const parseAllowRule = (entry: string): AllowRule | undefined => {
  if (ipaddr.isValidCIDR(entry)) return { range: ipaddr.parseCIDR(entry) }
  const text = ipaddr.IPv6.isValid(entry) ? `[${entry}]` : entry
  const [, host, digits] = /^(\[[^\]]+\]|[^\s:/\\@?#*]+)(?::(\d+))?$/.exec(text) ?? []
  if (host === undefined || !URL.canParse(`http://${text}`)) return undefined
  const hostname = bareHost(new URL(`http://${host}`))
  const port = digits === undefined ? undefined : Number(digits)
  if (!ipaddr.isValid(hostname)) return { hostname, port }
  const address = ipaddr.process(hostname)
  return { range: [address, address.kind() === "ipv4" ? 32 : 128], port }
}

const MAX_URL_LENGTH = 8192

const NAT64 = ipaddr.parseCIDR("64:ff9b::/96")
const SIX_TO_FOUR = ipaddr.parseCIDR("2002::/16")
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3")
/** Azure serves each machine's own configuration at this address, which lies in a public range. */
const AZURE_PLATFORM = "168.63.129.16"

type Address = ipaddr.IPv4 | ipaddr.IPv6

/** An IPv6 address that stands for an IPv4 one is as public as that is. */
const isPublic = (address: Address): boolean => {
  if (address.kind() === "ipv4") return address.range() === "unicast" && address.toString() !== AZURE_PLATFORM
  const bytes = address.toByteArray()
  if (address.match(NAT64)) return isPublic(new ipaddr.IPv4(bytes.slice(12)))
  if (address.match(SIX_TO_FOUR)) return isPublic(new ipaddr.IPv4(bytes.slice(2, 6)))
  return address.match(GLOBAL_IPV6) && address.range() === "unicast"
}

const opens = (rule: AllowRule, url: URL, address: Address): boolean => {
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80))
  if (rule.port !== undefined && rule.port !== port) return false
  if ("hostname" in rule) return rule.hostname === bareHost(url)
  return rule.range[0].kind() === address.kind() && address.match(rule.range)
}

/** Whether this URL may be fetched from this IP address. */
export const mayConnect = (url: URL, ip: string, rules: ReadonlyArray<AllowRule>): boolean => {
  if (isIP(ip) === 0 || !ipaddr.isValid(ip)) return false
  // This unwraps an IPv4-mapped address.
  const address = ipaddr.process(ip)
  return isPublic(address) || rules.some((rule) => opens(rule, url, address))
}

/** An http or https URL without credentials. With `from`, it is the target of a redirect from there. */
export const checkUrl = (text: string, from?: URL): Either.Either<URL, BrowserError> => {
  // The URL is not repeated, since it may hold a password.
  const refuse = (why: string) =>
    Either.left(new BrowserError({ reason: "InvalidUrl", message: `The ${from ? "redirect's " : ""}URL ${why}.` }))
  if (text.length > MAX_URL_LENGTH) return refuse(`is over ${MAX_URL_LENGTH} characters`)
  const url = URL.canParse(text, from?.href) ? new URL(text, from) : undefined
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    return refuse("must be a whole one that starts with http:// or https://")
  if (url.username !== "" || url.password !== "") return refuse("holds a user name or password, which are never sent")
  url.hash = ""
  return Either.right(url)
}
