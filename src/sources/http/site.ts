/**
 * The site behind an HTTP source: which origins may be asked, and which of them get the credentials.
 * @module
 */

import * as Redacted from "effect/Redacted"
import { hexDigestOf } from "#runtime/system/digest"
import { percentDecoded } from "../../internal/text.js"
import { basicAuthorization, isInsecure } from "../../system/urls.js"

interface SiteOptions {
  readonly url: Redacted.Redacted
  readonly token?: Redacted.Redacted | undefined
  readonly headers?: Readonly<Record<string, Redacted.Redacted>> | undefined
  readonly allowOrigins?: ReadonlyArray<string> | undefined
  readonly allowHttp?: boolean | undefined
}

/** Where requests may go, and with what. The credentials stay in here. */
export interface Site {
  /** The host's URL without its credentials. */
  readonly url: URL
  /** Why nothing may be fetched from there, if so. */
  readonly refusalOf: (url: URL) => string | undefined
  /** A request as it is sent: with the credentials for the site's own origin, and without them for any other. */
  readonly address: (url: URL) => { readonly url: string; readonly headers: Readonly<Record<string, string>> }
  /** Names a URL as these credentials see it, and gives neither away. */
  readonly keyOf: (url: URL) => string
}

/** A URL that is fit for a message, a span or a model. A signed link's query is a credential too. */
export const shown = ({ origin, pathname }: URL): string => origin + pathname

export const resolveUrl = (reference: string, base: URL): URL | undefined => {
  try {
    return new URL(reference, base)
  } catch {
    return undefined
  }
}

// Kept as they were spelt, since a signature may cover the spelling.
const pairsOf = ({ search }: URL): Array<string> => search.slice(1).split("&").filter(Boolean)
const keyOfPair = (pair: string): string => pair.split("=", 1).join("")
const meaningOf = (pair: string): string => percentDecoded(pair.replaceAll("+", " ")).replaceAll("+", " ")

const headersOf = ({ token, headers = {} }: SiteOptions, url: URL): Record<string, string> => {
  const basic = basicAuthorization(url)
  return Object.fromEntries([
    ...(basic ? [["authorization", basic]] : []),
    ...(token ? [["authorization", `Bearer ${Redacted.value(token).trim()}`]] : []),
    ...Object.entries(headers).map(([name, value]) => [name.toLowerCase(), Redacted.value(value).trim()])
  ])
}

export const makeSite = (options: SiteOptions): Site => {
  const given = new URL(Redacted.value(options.url))
  const headers = headersOf(options, given)
  const secretPairs = pairsOf(given)
  const secrets = new Set(secretPairs.map(meaningOf))
  const origins = new Set([given.origin, ...(options.allowOrigins ?? []).map((text) => new URL(text).origin)])

  const address: Site["address"] = (url) => {
    const isOwn = url.origin === given.origin
    // A redirect often repeats the query that it was asked with.
    const pairs = pairsOf(url).filter((pair) => !secrets.has(meaningOf(pair)))
    const keys = new Set(pairs.map(keyOfPair))
    const query = [...pairs, ...(isOwn ? secretPairs.filter((pair) => !keys.has(keyOfPair(pair))) : [])].join("&")
    return { url: shown(url) + (query && `?${query}`), headers: isOwn ? headers : {} }
  }

  return {
    url: new URL(shown(given)),
    address,
    keyOf: (url) => hexDigestOf(JSON.stringify(address(url))),
    refusalOf: (url) => {
      if (url.protocol !== "https:" && url.protocol !== "http:") return "it leads to an address that is not HTTP"
      if (!origins.has(url.origin)) return `it leads to ${url.origin}, which is not in allowOrigins`
      if (isInsecure(url) && options.allowHttp !== true)
        return `it leads to ${url.origin}, which is plain HTTP, and allowHttp is not set`
      return undefined
    }
  }
}
