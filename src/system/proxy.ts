/**
 * A `fetch` that obeys `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, which Node's own ignores. It changes nothing global.
 * @module
 */
import { BlockList, isIP } from "node:net"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { ProxyAgent } from "undici"
import { causesOf, errorCodeOf, isTransientStatus, ProxyFailure, tlsProblemOf } from "./network.js"
import { basicAuthorization, isLoopback, webUrl } from "./urls.js"

type Environment = Readonly<Record<string, string | undefined>>

interface Variable {
  readonly name: string
  readonly value: string
}

/** The lower case comes first, as in curl. An empty variable is one that is not set. */
const variableOf = (env: Environment, lower: string): Variable | undefined =>
  [lower, lower.toUpperCase()]
    .map((name) => ({ name, value: env[name]?.trim() ?? "" }))
    .find(({ value }) => value !== "")

const bare = (host: string): string => host.replace(/^\[|\]$|\.$/g, "")

const isInRange = (host: string, range: string): boolean => {
  const [address = "", bits] = range.split("/")
  const [family, width] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const)
  const prefix = bits === undefined ? width : /^\d+$/.test(bits) ? Number(bits) : Number.POSITIVE_INFINITY
  if (isIP(address) !== isIP(host) || prefix > width) return false
  const list = new BlockList()
  list.addSubnet(address, prefix, family)
  return list.check(host, family)
}

/** Whether one entry of `NO_PROXY` covers a URL. */
const covers = (entry: string, { hostname, port, protocol }: URL): boolean => {
  const [, pattern = entry, onlyPort] = /^([^:]+|\[.+\]):(\d+)$/.exec(entry) ?? []
  if (onlyPort !== undefined && onlyPort !== (port || (protocol === "https:" ? "443" : "80"))) return false
  if (pattern === "*") return true
  const [host, wanted] = [bare(hostname), bare(pattern).replace(/^\*?\./, "")]
  return isIP(host) ? isInRange(host, wanted) : `.${host}`.endsWith(`.${wanted}`)
}

/** A proxy would take these for its own machine. */
const isThisMachine = (hostname: string): boolean =>
  isLoopback(hostname) || /(?:^|\.)localhost\.?$|^0\.0\.0\.0$|^\[::\]$/.test(hostname)

const variableFor = ({ protocol }: URL, env: Environment): Variable | undefined =>
  variableOf(env, protocol === "https:" ? "https_proxy" : "http_proxy")

/** The variable that names the proxy for a URL. Nothing if the URL is reached directly. */
export const proxyFor = (url: URL, env: Environment): Variable | undefined => {
  const proxy = variableFor(url, env)
  if (proxy === undefined || isThisMachine(url.hostname)) return undefined
  const exceptions =
    variableOf(env, "no_proxy")
      ?.value.toLowerCase()
      .match(/[^\s,]+/g) ?? []
  return exceptions.some((entry) => covers(entry, url)) ? undefined : proxy
}

const addressIn = ({ name, value }: Variable): URL => {
  const url = webUrl(value.includes("://") ? value : `http://${value}`)
  // A bare / ? or # in a password would make the start of the credentials pass for the host, which is shown.
  if (url !== undefined && !`${url.pathname}${url.search}${url.hash}`.includes("@")) return url
  throw new ProxyFailure({
    reason: `${name} is not the URL of an HTTP proxy. It must look like http://USER:PASSWORD@HOST:PORT, with any / ? # or @ in a part percent-encoded`,
    isPermanent: true
  })
}

/** undici gives the proxy's status only in its words. */
const REFUSAL = /^Proxy (?:response|Authentication Required) \((\d{3})\)/

const explain = (error: unknown, { name }: Variable, { host }: URL): ProxyFailure => {
  const proxy = `the proxy at ${host}, which ${name} names`
  const tlsProblem = tlsProblemOf(error)
  if (tlsProblem !== undefined)
    return new ProxyFailure({ reason: `through ${proxy}, ${tlsProblem}`, isPermanent: true })
  const status = causesOf(error)
    .map((cause) => (cause instanceof Error ? REFUSAL.exec(cause.message)?.[1] : undefined))
    .find((found) => found !== undefined)
  if (status === undefined)
    return new ProxyFailure({
      reason: `no answer came through ${proxy} (${errorCodeOf(error) ?? "no reason was given"})`,
      isPermanent: false
    })
  const isPermanent = !isTransientStatus(Number(status))
  const cure =
    status === "407" ? `Check the user and the password in ${name}` : "Have it allow the host, or add that to NO_PROXY"
  return new ProxyFailure({ reason: `${proxy}, answered ${status}${isPermanent ? `. ${cure}` : ""}`, isPermanent })
}

/** Whoever set a proxy will suspect it, so a direct request that gets no answer says that it used none. */
const explainDirect = (error: unknown, url: URL): unknown => {
  const unused = variableFor(url, process.env)
  if (unused === undefined || tlsProblemOf(error) !== undefined) return error
  const why = isThisMachine(url.hostname) ? "this machine" : "a host in NO_PROXY"
  const reason = `no answer came (${errorCodeOf(error) ?? "no reason was given"}). The proxy in ${unused.name} is not used for ${why}`
  return new ProxyFailure({ reason, isPermanent: false })
}

/** Gives nothing if the host has routed `fetch` itself, as it may have with certificates of its own. */
const makeAgent = async (address: URL): Promise<ProxyAgent | undefined> => {
  // Loading undici installs its dispatcher globally if there is none yet. This makes Node install its own first.
  new Headers()
  const { default: undici } = await import("undici")
  if (/Proxy|Mock/.test(undici.getGlobalDispatcher().constructor.name)) return undefined
  const token = basicAuthorization(address)
  // Many proxies allow a tunnel to port 443 alone, so plain HTTP is forwarded instead.
  return new undici.ProxyAgent({ uri: address.origin, proxyTunnel: false, ...(token !== undefined && { token }) })
}

/**
 * The global `fetch`, through the proxy that the environment names for each URL. The Scope owns the connections to
 * proxies. Callers follow redirects themselves, since the next URL may need another route.
 */
export const proxiedFetch: Effect.Effect<typeof fetch, never, Scope.Scope> = Effect.gen(function* () {
  const agents = new Map<string, Promise<ProxyAgent | undefined>>()
  yield* Effect.addFinalizer(() =>
    Effect.promise(() => Promise.allSettled(Array.from(agents.values(), async (agent) => (await agent)?.destroy())))
  )
  return async (input, init) => {
    if (init?.dispatcher !== undefined) return fetch(input, init)
    const url = new URL(input instanceof Request ? input.url : input)
    const send = (more: RequestInit, explained: (error: unknown) => unknown): Promise<Response> =>
      fetch(input, { ...init, ...more }).catch((error: unknown) => {
        throw init?.signal?.aborted ? error : explained(error)
      })
    const variable = proxyFor(url, process.env)
    if (variable === undefined) return send({}, (error) => explainDirect(error, url))
    const address = addressIn(variable)
    if (!agents.has(address.href)) agents.set(address.href, makeAgent(address))
    const agent = await agents.get(address.href)
    if (agent === undefined) return fetch(input, init)
    // Node's types describe the undici inside Node, whose dispatchers take the same calls.
    const dispatcher = agent as unknown as NonNullable<RequestInit["dispatcher"]>
    return send({ dispatcher }, (error) => explain(error, variable, address))
  }
})
