import * as Schema from "effect/Schema"

export const DEFAULT_NAMESPACE = "default"
export const NAMESPACE_RULE = "1 to 200 characters of well-formed Unicode, with no control character"
export const URL_RULE = "postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any / ? # or @ in a part percent-encoded"

export const isNamespace = (text: unknown): boolean =>
  typeof text === "string" && /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(text)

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

const count = Schema.optional(Schema.Int.pipe(Schema.positive()))

/** The provider's options as plain JSON. What it decodes fits `PostgresProvider.layerUrl`. */
export const Options = Schema.Struct({
  url: Schema.Redacted(
    Schema.String.pipe(Schema.filter((url) => addressOf(url) !== undefined, { message: () => `Expected ${URL_RULE}` }))
  ),
  namespace: Schema.optional(
    Schema.String.pipe(Schema.filter(isNamespace, { message: () => `Expected ${NAMESPACE_RULE}` }))
  ),
  watch: Schema.optional(Schema.Boolean),
  listen: Schema.optional(Schema.Boolean),
  pollMillis: count,
  maxConnections: count,
  limits: Schema.optional(Schema.Struct({ skillFileBytes: count, resourceBytes: count }))
})
export type Options = typeof Options.Type
