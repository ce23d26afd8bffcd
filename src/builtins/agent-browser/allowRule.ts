import ipaddr from "ipaddr.js"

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
