/**
 * SHA-256, wherever the core runs. It is synchronous, unlike Web Crypto, so reading a cached catalog never has to wait.
 * @module
 */
import { sha256 } from "@noble/hashes/sha2"
import { bytesToHex } from "@noble/hashes/utils"

/** The digest of bytes, or of a text in UTF-8, as 64 hex digits. */
export const hexDigestOf = (data: Uint8Array | string): string => bytesToHex(sha256(data))

/** As well-known discovery and MCP write it. */
export const digestOf = (data: Uint8Array | string): string => `sha256:${hexDigestOf(data)}`
