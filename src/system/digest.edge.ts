/**
 * `digest.ts` without Node.
 * @module
 */
import { sha256 } from "../internal/digest.js"
import type * as OnNode from "./digest.js"

export const hexDigestOf: typeof OnNode.hexDigestOf = sha256

export const digestOf: typeof OnNode.digestOf = (data) => `sha256:${sha256(data)}`
