/**
 * The first import of `effect-skills/ai-sdk`. Its name is for the error of an import that fails.
 * @module
 */

import * as Ai from "ai"

export {} from "effect/ParseResult"

import { requirePeer } from "./versions.js"

requirePeer("ai", Ai.ToolLoopAgent !== undefined)
