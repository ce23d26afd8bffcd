/**
 * The first import of `effect-skills/ai-sdk`. Its name is for the error of an import that fails.
 * @module
 */
import "effect/ParseResult"
import * as Ai from "ai"
import { requirePeer } from "./versions.js"

requirePeer("ai", Ai.ToolLoopAgent !== undefined)
