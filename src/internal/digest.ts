/**
 * SHA-256, wherever the core runs. It is synchronous, unlike Web Crypto, so reading a cached catalog never has to wait.
 * @module
 */
import { sha256 as hash } from "@noble/hashes/sha2.js"
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js"

/** The digest of bytes, or of a text in UTF-8, as 64 hex digits. */
export const sha256 = (data: Uint8Array | string): string =>
  bytesToHex(hash(typeof data === "string" ? utf8ToBytes(data) : data))
