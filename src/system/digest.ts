/**
 * SHA-256 by Node, which is several times faster on whole files than the core's portable one.
 * @module
 */
import { createHash } from "node:crypto"

/** The digest of bytes, or of a text in UTF-8, as 64 hex digits. */
export const hexDigestOf = (data: Uint8Array | string): string => createHash("sha256").update(data).digest("hex")

/** With its `sha256:` prefix, as well-known discovery and MCP write it. */
export const digestOf = (data: Uint8Array | string): string => `sha256:${hexDigestOf(data)}`

export const hexOf = (digest: string): string => digest.slice("sha256:".length)
