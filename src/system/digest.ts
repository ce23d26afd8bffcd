/**
 * SHA-256 by Node, which is several times faster on whole files than the core's portable one.
 * @module
 */
import { createHash } from "node:crypto"

export const hexDigestOf = (data: Uint8Array | string): string => createHash("sha256").update(data).digest("hex")

/** As well-known discovery writes it. */
export const digestOf = (bytes: Uint8Array): string => `sha256:${hexDigestOf(bytes)}`

export const hexOf = (digest: string): string => digest.slice("sha256:".length)
