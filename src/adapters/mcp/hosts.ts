import { isIPv6 } from "node:net"
import { localhostAllowedHostnames, validateHostHeader, validateOriginHeader } from "@modelcontextprotocol/server"
import * as Either from "effect/Either"
import { ServerNotStarted } from "./RunningServer.js"

/** A name or address as a URL spells it, without a port. */
export const hostnameOf = (host: string): Either.Either<string, ServerNotStarted> => {
  const url = `http://${isIPv6(host) ? `[${host}]` : host}`
  return URL.canParse(url) && !/[/@*?#]/.test(host)
    ? Either.right(new URL(url).hostname)
    : Either.left(new ServerNotStarted({ reason: `"${host}" is not a host name, such as skills.example.com` }))
}

/** Gives why a request is refused, if its `Host` or `Origin` is a stranger's. That stops a web page from calling. */
export const hostGuard = (hostnames: ReadonlyArray<string>): ((request: Request) => string | undefined) => {
  const allowed = [...localhostAllowedHostnames(), ...hostnames]
  return ({ headers, url }) => {
    if (!validateHostHeader(headers.get("host") ?? new URL(url).host, allowed).ok)
      return "The request's Host is not among this server's allowed hosts."
    return validateOriginHeader(headers.get("origin"), allowed).ok
      ? undefined
      : "The request's Origin is not among this server's allowed hosts."
  }
}
