/**
 * The first import of `effect-skills/langchain`. Its name is for the error of an import that fails.
 * @module
 */
import "effect/ParseResult"
import { AIMessage } from "@langchain/core/messages"
import { requirePeer } from "./versions.js"

requirePeer("@langchain/core", AIMessage.isInstance !== undefined)
