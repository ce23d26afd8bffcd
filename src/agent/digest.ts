import * as Hash from "effect/Hash"

/** Tells whether a text has changed. It guards nothing, so it need not be cryptographic. */
export const digestOf = (text: string): string =>
  `${text.length.toString(36)}-${(Hash.string(text) >>> 0).toString(36)}`
